/* A BBC micro:bit. */
MEMORY {
    flash (rx) : ORIGIN = 0, LENGTH = 256K
    ram (rw) : ORIGIN = 0x20000000, LENGTH = 16K
}

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
    .data : { *(.data*) } > ram
    .bss (NOLOAD) : { *(.bss*) } > ram
    /DISCARD/ : { *(.ARM.exidx*) }
}
ASSERT(SIZEOF(.data) == 0, "board.c neither fills nor clears memory: set variables at run time")

stack_top = ORIGIN(ram) + LENGTH(ram);
uart_start_tx = 0x40002008;
uart_tx_ready = 0x4000211c;
uart_enable = 0x40002500;
uart_tx_pin = 0x4000250c;
uart_tx_data = 0x4000251c;
uart_baud_rate = 0x40002524;
reset_control = 0xe000ed0c;
