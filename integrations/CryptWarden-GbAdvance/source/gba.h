/* The few parts of the hardware that the game uses. */
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;

#define REGISTER(offset) (*(volatile u16 *)(0x04000000 + (offset)))
#define DISPLAY_CONTROL REGISTER(0x000)
#define DISPLAY_STATUS REGISTER(0x004)
#define LAYER_CONTROL(layer) REGISTER(0x008 + 2 * (layer))
#define KEYS_RELEASED REGISTER(0x130)
#define INTERRUPTS_ENABLED REGISTER(0x200)
#define INTERRUPTS_RAISED REGISTER(0x202)
#define WAIT_STATES REGISTER(0x204)

#define LAYER_PALETTE ((volatile u16 *)0x05000000)
#define SPRITE_PALETTE ((volatile u16 *)0x05000200)
#define VIDEO_RAM ((volatile u16 *)0x06000000)
#define SPRITE_TILES ((volatile u16 *)0x06010000)
#define SPRITE_TABLE ((volatile u16 *)0x07000000)

#define RGB(r, g, b) ((r) >> 3 | (g) >> 3 << 5 | (b) >> 3 << 10)

enum {
    KEY_A = 1 << 0,
    KEY_B = 1 << 1,
    KEY_START = 1 << 3,
    KEY_RIGHT = 1 << 4,
    KEY_LEFT = 1 << 5,
    KEY_UP = 1 << 6,
    KEY_DOWN = 1 << 7,
    KEY_L = 1 << 9,
};

static inline int keys_held(void) { return ~KEYS_RELEASED & 0x3FF; }

/* Halting lets an emulator skip the rest of the frame. A raised interrupt ends the halt
   even with the master switch off, so no handler is needed. */
static inline void halt_until_vblank(void) {
    DISPLAY_STATUS = 1 << 3;
    INTERRUPTS_ENABLED = 1;
    INTERRUPTS_RAISED = 1;
    __asm__ volatile("swi 0x02" ::: "r0", "r1", "r2", "r3", "memory");
}
