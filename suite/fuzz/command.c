/*
 * A libFuzzer target that runs one mxref command on each input. $FUZZ_COMMAND has its arguments,
 * and $FUZZ_FILE the path among them that gets the input. The command's main is built as
 * mxref_main.
 */
#include <getopt.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int mxref_main(int argc, char **argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = getenv("FUZZ_FILE"), *command = getenv("FUZZ_COMMAND");
    FILE *file = path && command ? fopen(path, "wb") : nullptr;
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        abort();
    char line[1024], *argv[64] = {"mxref"};
    int argc = 1;
    snprintf(line, sizeof line, "%s", command);
    for (char *argument = strtok(line, " "); argument && argc < 63; argument = strtok(nullptr, " "))
        argv[argc++] = argument;
    optind = 1;
    int status = mxref_main(argc, argv);
    if (status < 0 || status > 2)
        abort();
    return 0;
}
