/* The room, in 240 colours: far windows that scroll at half speed, the stonework, and the bars. */
#include "belfry.h"
#include "rules.h"

#define LAYER_SCROLL(layer) REGISTER(0x010 + 4 * (layer))

enum Layer { BARS, NEAR, FAR };
enum { FAR_MAP = 28, NEAR_MAP = 29, BARS_MAP = 31, TILE_WORDS = 32, ROWS = 20 };
/* The near layer and the bars count their tiles from here, and the far one's end 128 later. */
enum { NEAR_TILES_BLOCK = 2, NEAR_TILES_BASE = 512, CLEAR = 128 };
enum { VARIANTS = 16, BAR_TILES = 12, BAR_LEVELS = 9 };

/* Each has 16 shades. */
enum Ramp { STONE = 1, MOSS, BRICK, WOOD, BRASS, CLOTH, GLASS, GLASS_COUNT = 8, FIRE = 15 };
static const u8 RAMP_TOPS[16][3] = {
    [STONE] = {200, 200, 216}, [MOSS] = {128, 200, 120}, [BRICK] = {216, 144, 120},
    [WOOD] = {208, 160, 96},   [BRASS] = {248, 216, 96}, [CLOTH] = {224, 64, 96},
    [GLASS] = {96, 152, 248},  {176, 112, 232},          {248, 96, 80},
    {248, 224, 112},           {112, 232, 224},          {248, 160, 64},
    {136, 232, 112},           {240, 240, 248},          [FIRE] = {248, 152, 48},
};

/* Materials of the near layer, each with VARIANTS tiles. The bars' tiles come after them. */
enum Material { PAVING, PILLAR, PLANK, HANGING, BELL_METAL, IVY, EMBERS, MATERIAL_COUNT };
enum { FIRST_BAR_TILE = CLEAR + 1 + MATERIAL_COUNT * VARIANTS };

static u32 noise(int x, int y) {
    u32 mixed = (x * 73856093u ^ y * 19349663u) * 2654435761u;
    return (mixed ^ mixed >> 15) * 2246822519u >> 16;
}

static int colour(int ramp, int shade) { return 16 * ramp + (shade < 0 ? 0 : shade & 15); }

static int window_pixel(int x, int y, int window) {
    int across = (x + y) / 12, down = (x - y + 240) / 12;
    if ((x + y) % 12 == 0 || (x - y + 240) % 12 == 0) return colour(STONE, 1);
    u32 pane = noise(across + 50 * window, down);
    return colour(GLASS + pane % GLASS_COUNT, 6 + (pane >> 4) % 7 + noise(x, y) % 3);
}

static int far_pixel(int x, int y) {
    int from_middle = x % 64 - 32, above = y < 48 ? 48 - y : 0;
    int reach = from_middle * from_middle + above * above;
    if (y < 116 && reach < 18 * 18) return window_pixel(x, y, x / 64);
    if (y < 120 && reach < 22 * 22) return colour(STONE, 8 + noise(x / 2, y / 2) % 5);
    int course = y / 8, along = x + 8 * (course & 1);
    if (y % 8 == 0 || along % 16 == 0) return colour(STONE, 2);
    u32 brick = noise(along / 16 % 16, course);
    return colour(STONE + brick % 4, 4 + (brick >> 4) % 6 + noise(x, y) % 3);
}

static int near_pixel(enum Material material, int variant, int x, int y) {
    int grain = noise(x + 8 * variant, y + 8 * material);
    switch (material) {
    case PAVING: return colour(variant % 4 ? STONE : MOSS, x && y ? 7 + grain % 6 : 2);
    case PILLAR: return colour(STONE, 12 - 2 * (x % 4) - 3 * (variant & 1) + grain % 3);
    case PLANK: return colour(WOOD, y == 0 ? 15 : y == 7 ? 2 : 8 + grain % 5);
    case HANGING: return (x + y) % 8 == 3 ? colour(BRASS, 13) : colour(CLOTH, 6 + x % 4 * 2);
    case BELL_METAL: return colour(BRASS, 5 + (x + variant) % 8 + grain % 3);
    case IVY: return grain % 3 ? 0 : colour(MOSS, 6 + (grain >> 4) % 9);
    default: return grain % 8 > y ? 0 : colour(FIRE, grain >> 4);
    }
}

/* Video RAM takes no single bytes, so pixels go in by twos. */
static void put_pixels(int tile, int x, int y, int left, int right) {
    VIDEO_RAM[tile * TILE_WORDS + 4 * y + x / 2] = left | right << 8;
}

static void paint_tiles(void) {
    for (int y = 0; y < 8 * ROWS; y++)
        for (int x = 0; x < 256; x += 2)
            put_pixels(y / 8 * 32 + x / 8, x % 8, y % 8, far_pixel(x, y), far_pixel(x + 1, y));
    for (int y = 0; y < 8; y++)
        for (int x = 0; x < 8; x += 2) {
            for (int tile = 0; tile < MATERIAL_COUNT * VARIANTS; tile++) {
                int material = tile / VARIANTS, variant = tile % VARIANTS;
                put_pixels(NEAR_TILES_BASE + CLEAR + 1 + tile, x, y,
                           near_pixel(material, variant, x, y),
                           near_pixel(material, variant, x + 1, y));
            }
            for (int level = 0; level < BAR_LEVELS; level++) {
                int full = y % 7 ? colour(CLOTH, 15) : colour(BRASS, 12);
                int empty = y % 7 ? colour(STONE, 0) : full;
                put_pixels(NEAR_TILES_BASE + FIRST_BAR_TILE + level, x, y,
                           x < level ? full : empty, x + 1 < level ? full : empty);
            }
        }
}

static void fill(enum Material material, int left, int top, int width, int height) {
    for (int row = top; row < top + height; row++)
        for (int column = left; column < left + width; column++) {
            int map = NEAR_MAP + column / 32, variant = noise(column, row) % VARIANTS;
            VIDEO_RAM[map * 0x400 + 32 * row + column % 32] =
                CLEAR + 1 + material * VARIANTS + variant;
        }
}

static void lay_out(void) {
    for (int cell = 0; cell < 0x400; cell++) {
        VIDEO_RAM[FAR_MAP * 0x400 + cell] = cell < 32 * ROWS ? cell : 0;
        for (int map = NEAR_MAP; map <= BARS_MAP; map++) VIDEO_RAM[map * 0x400 + cell] = CLEAR;
    }
    int floor = FLOOR / 8;
    for (int column = 0; column < ROOM_WIDTH / 8; column += 19) {
        fill(PILLAR, column, 0, 3, floor);
        fill(IVY, column + 3, 0, 2, 6 + column % 7);
        if (column + 19 > ROOM_WIDTH / 8) break;
        fill(HANGING, column + 7, 0, 2, 8 + column % 5);
        for (int row = 0; row < 3; row++) fill(BELL_METAL, column + 14 - row, 3 + row, 2 + 2 * row, 1);
        fill(EMBERS, column + 10, floor - 3, 2, 2);
        fill(BELL_METAL, column + 10, floor - 1, 2, 1);
    }
    fill(PAVING, 0, floor, ROOM_WIDTH / 8, ROWS - floor);
    for (int platform = 0; platform < PLATFORM_COUNT; platform++)
        fill(PLANK, PLATFORM_LEFTS[platform] / 8, floor - PLATFORM_HEIGHT / 8, PLATFORM_WIDTH / 8, 1);
}

static void set_ramp(int ramp, int turn) {
    const u8 *top = RAMP_TOPS[ramp];
    for (int shade = 0; shade < 16; shade++) {
        int light = (shade + turn) % 16 + 1;
        LAYER_PALETTE[16 * ramp + shade] =
            RGB(top[0] * light / 16, top[1] * light / 16, top[2] * light / 16);
    }
}

void build_room(void) {
    enum { MANY_COLOURS = 1 << 7, TWO_MAPS_WIDE = 1 << 14 };
    for (int ramp = 1; ramp < 16; ramp++) set_ramp(ramp, 0);
    paint_tiles();
    lay_out();
    LAYER_CONTROL(BARS) = BARS_MAP << 8 | MANY_COLOURS | NEAR_TILES_BLOCK << 2;
    LAYER_CONTROL(NEAR) = NEAR_MAP << 8 | MANY_COLOURS | NEAR_TILES_BLOCK << 2 | TWO_MAPS_WIDE | 2;
    LAYER_CONTROL(FAR) = FAR_MAP << 8 | MANY_COLOURS | 3;
}

static void draw_bar(int column, int row, int tiles, int value, int full) {
    int pixels = (value * 8 * tiles + full - 1) / full;
    for (int tile = 0; tile < tiles; tile++, pixels -= 8)
        VIDEO_RAM[BARS_MAP * 0x400 + 32 * row + column + tile] =
            FIRST_BAR_TILE + (pixels < 0 ? 0 : pixels > 8 ? 8 : pixels);
}

void draw_room(void) {
    LAYER_SCROLL(NEAR) = fight.camera;
    LAYER_SCROLL(FAR) = fight.camera / 2;
    if (fight.clock % 4 == 0) set_ramp(FIRE, fight.clock / 4 % 16);
    draw_bar(1, 1, BAR_TILES, hero_health, HERO_FULL_HEALTH);
    draw_bar(1, 2, BAR_TILES / 3, fight.hero.mana, FULL_MANA);
    draw_bar(17, 1, BAR_TILES, boss_health, BOSS_FULL_HEALTH);
}
