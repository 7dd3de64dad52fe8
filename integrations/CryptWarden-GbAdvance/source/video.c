#include "video.h"

enum { TILE_WORDS = 16, TILES_ACROSS = 30, TILES_DOWN = 20, MAP_BLOCK = 31, SPRITE_SLOTS = 128 };
enum { HIDDEN = 1 << 9 };

/* The hardware's sprite outlines, in dots, with the attribute bits that select them. */
static const struct {
    int width, height;
    u16 shape_bits, size_bits;
} OUTLINES[] = {
    [DOTS_8X8] = {8, 8, 0 << 14, 1 << 14},     [DOTS_16X8] = {16, 8, 1 << 14, 2 << 14},
    [DOTS_16X16] = {16, 16, 0 << 14, 2 << 14}, [DOTS_16X32] = {16, 32, 2 << 14, 3 << 14},
    [DOTS_32X32] = {32, 32, 0 << 14, 3 << 14},
};

struct Canvas {
    volatile u16 *tiles;
    int tiles_across;
    const u8 *colour_of_ink;
};

static u8 room_colours[128], sprite_colours[128];
static u16 first_tile[SPRITE_COUNT];
static int sprites_put, sprites_showing;

static struct Canvas canvas_of(enum Layer layer) {
    return (struct Canvas){VIDEO_RAM + layer * 0x4000, TILES_ACROSS, room_colours};
}

/* A tile is 4 by 4 dots. Video RAM takes no single bytes, so a dot shares its word. */
static void paint_dot(const struct Canvas *canvas, int x, int y, char ink) {
    int tile = (y >> 2) * canvas->tiles_across + (x >> 2);
    volatile u16 *word = canvas->tiles + tile * TILE_WORDS + (y & 3) * 4 + (x >> 1 & 1);
    int shift = (x & 1) * 8;
    word[0] = word[2] = (*word & 0xFF00 >> shift) | canvas->colour_of_ink[(int)ink] * 0x11 << shift;
}

static void paint_rows(const struct Canvas *canvas, int x, int y, Picture rows) {
    for (; *rows; rows++, y++)
        for (int column = 0; (*rows)[column]; column++)
            if ((*rows)[column] != '.') paint_dot(canvas, x + column, y, (*rows)[column]);
}

void paint_picture(enum Layer layer, int x, int y, Picture picture) {
    struct Canvas canvas = canvas_of(layer);
    paint_rows(&canvas, x, y, picture);
}

void paint_box(enum Layer layer, int x, int y, int width, int height, char ink) {
    struct Canvas canvas = canvas_of(layer);
    for (int row = y; row < y + height; row++)
        for (int column = x; column < x + width; column++) paint_dot(&canvas, column, row, ink);
}

void paint_text(enum Layer layer, int x, int y, const char *text, char ink, int size) {
    for (; *text; text++, x += 4 * size) {
        if (*text == ' ') continue;
        for (int row = 0; row < 5; row++)
            for (int column = 0; column < 3; column++)
                if (ALPHABET[row][(*text - 'A') * 4 + column] == '#')
                    paint_box(layer, x + column * size, y + row * size, size, size, ink);
    }
}

static void load_palette(volatile u16 *palette, u8 *colour_of_ink, const struct Ink *inks) {
    for (int colour = 1; colour < 16; colour++) {
        palette[colour] = inks[colour - 1].rgb;
        colour_of_ink[(int)inks[colour - 1].letter] = colour;
    }
}

static void load_sprites(void) {
    int tile = 0;
    for (int sprite = 0; sprite < SPRITE_COUNT; sprite++) {
        int width = OUTLINES[SPRITES[sprite].outline].width;
        int height = OUTLINES[SPRITES[sprite].outline].height;
        int rows = 0;
        while (SPRITES[sprite].picture[rows]) rows++;
        struct Canvas canvas = {SPRITE_TILES + tile * TILE_WORDS, width / 4, sprite_colours};
        paint_rows(&canvas, 0, height - rows, SPRITES[sprite].picture);
        first_tile[sprite] = tile;
        tile += width * height / 16;
    }
}

void start_video(void) {
    load_palette(LAYER_PALETTE, room_colours, ROOM_INKS);
    load_palette(SPRITE_PALETTE, sprite_colours, SPRITE_INKS);
    for (int colour = 1; colour < 16; colour++) /* flashing: halfway to a pale red */
        SPRITE_PALETTE[16 + colour] = (SPRITE_PALETTE[colour] >> 1 & 0x3DEF) + RGB(128, 72, 72);
    load_sprites();
    sprites_showing = SPRITE_SLOTS;
    finish_sprites();

    /* Every cell has a tile of its own, which makes each layer a bitmap. */
    volatile u16 *map = VIDEO_RAM + MAP_BLOCK * 0x400;
    for (int row = 0; row < TILES_DOWN; row++)
        for (int column = 0; column < TILES_ACROSS; column++)
            map[row * 32 + column] = row * TILES_ACROSS + column;
    LAYER_CONTROL(BANNER) = MAP_BLOCK << 8;
    LAYER_CONTROL(ROOM) = MAP_BLOCK << 8 | 2 << 2 | 1;
}

void show_layers(int with_banner) {
    enum { SPRITES_IN_A_ROW = 1 << 6, SPRITES_ON = 1 << 12 };
    DISPLAY_CONTROL = SPRITES_IN_A_ROW | SPRITES_ON | 0x100 << ROOM | with_banner * 0x100 << BANNER;
}

void put_sprite(enum Sprite sprite, int x, int bottom, int style) {
    enum { BEHIND_BANNER = 1 << 10 };
    int outline = SPRITES[sprite].outline;
    volatile u16 *slot = SPRITE_TABLE + 4 * sprites_put++;
    slot[0] = ((bottom - 2 * OUTLINES[outline].height) & 0xFF) | OUTLINES[outline].shape_bits;
    slot[1] = ((x - OUTLINES[outline].width) & 0x1FF) | OUTLINES[outline].size_bits
            | !!(style & MIRRORED) << 12;
    slot[2] = first_tile[sprite] | BEHIND_BANNER | !!(style & FLASHING) << 12;
}

void finish_sprites(void) {
    for (int slot = sprites_put; slot < sprites_showing; slot++) SPRITE_TABLE[4 * slot] = HIDDEN;
    sprites_showing = sprites_put;
    sprites_put = 0;
}
