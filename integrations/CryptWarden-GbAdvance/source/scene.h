/* How the fight looks. Nothing here changes its course. */
#pragma once

void build_scene(void);
void draw_fight(void);
void show_banner(const char *heading);
void hide_banner(void);
