/* Painting and sprites. Art is drawn in dots, and a dot is 2 by 2 screen pixels. */
#pragma once
#include "art.h"

enum { SCREEN_DOTS_WIDE = 120, SCREEN_DOTS_HIGH = 80 };
enum Layer { BANNER, ROOM };
enum { MIRRORED = 1, FLASHING = 2 };

void start_video(void);
void show_layers(int with_banner);

void paint_box(enum Layer layer, int x, int y, int width, int height, char ink);
void paint_picture(enum Layer layer, int x, int y, Picture picture);
void paint_text(enum Layer layer, int x, int y, const char *text, char ink, int size);

/* Sprites are placed in screen pixels by the middle of their bottom edge. The first is on top. */
void put_sprite(enum Sprite sprite, int x, int bottom, int style);
void finish_sprites(void);
