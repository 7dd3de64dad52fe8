@ Cartridge header and start-up. The logo area stays empty: emulators do not check it.
    .section .header, "ax"
    .arm
    .global _start
_start:
    b       boot
    .space  156                 @ logo
    .ascii  "BELFRYBEAST\0"     @ title
    .ascii  "ZBBE"              @ game code
    .ascii  "00"                @ maker
    .byte   0x96                @ fixed value
    .space  10
    .byte   0x9B                @ checksum of the bytes from the title to here
    .space  2

boot:
    ldr     sp, =0x03007F00
    ldr     r0, =main
    bx      r0
