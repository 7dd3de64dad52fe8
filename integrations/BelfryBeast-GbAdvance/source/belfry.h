/* How the fight looks. Nothing here changes its course. */
#pragma once

enum { FLOOR = 136 };

void build_room(void);
void draw_room(void);
void load_actors(void);
void draw_actors(void);
