ENTRY(_start)

/* The same places as in Aria of Sorrow's second boss fight, so that its data.json fits. */
hero_health = 0x02001068;
boss_health = 0x02001514;

/* Fixed, so that a scripted player can read it. */
fight = 0x02000000;

SECTIONS {
    .text 0x08000000 : { KEEP(*(.header)) *(.text*) *(.rodata*) . = ALIGN(4); }
    .bss 0x03000000 (NOLOAD) : { *(.bss*) *(COMMON) }
    .data : { *(.data*) }
    /DISCARD/ : { *(.ARM.exidx*) *(.comment) }
}
ASSERT(SIZEOF(.data) == 0, "start.s copies no initial values: set variables in code")
