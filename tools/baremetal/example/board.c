/* All that the runner needs of a BBC micro:bit, whose nRF51822 is a Cortex-M0. */
#include "mxref_runner.h"

/* board.ld gives these their addresses. */
extern volatile uint32_t uart_start_tx, uart_tx_ready, uart_enable, uart_tx_pin, uart_tx_data,
    uart_baud_rate, reset_control;
extern char stack_top[];

void mxref_putchar(char c)
{
    uart_tx_ready = 0;
    uart_tx_data = (uint8_t)c;
    while (!uart_tx_ready) {
    }
}

/* Asks for a reset, at which qemu -no-reboot exits. */
static void request_reset(void)
{
    reset_control = 0x05fa0004;
    for (;;) {
    }
}

static void handle_reset(void)
{
    uart_tx_pin = 24;
    uart_baud_rate = 0x01d7e000; /* 115200 */
    uart_enable = 4;
    uart_start_tx = 1;
    for (const char *banner = "Booting the example\n"; *banner; banner++)
        mxref_putchar(*banner);
    mxref_run();
    request_reset();
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vector_table = {stack_top, handle_reset, request_reset, request_reset};
