/* A board for the runner that prints on standard output; with ECHO_FROM, a unit that echoes. */
#include <stdio.h>
#include <stdlib.h>

#include "../../tools/baremetal/mxref_runner.h"

#ifdef ECHO_FROM
bool mxref_begin_section(const char *keys)
{
    return mxref_keys_have(keys, "dot addend=yes");
}

bool mxref_answer_case(const uint32_t *inputs, uint32_t *outputs)
{
    for (int word = 0; word < ECHO_WORDS; word++)
        outputs[word] = inputs[ECHO_FROM + word];
    return true;
}
#endif

void mxref_putchar(char c)
{
    putchar(c);
}

int main(void)
{
    mxref_run();
    return EXIT_SUCCESS;
}
