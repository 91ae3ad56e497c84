/* Finds the files that a command line reads or executes, so that no output replaces one. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cases/profile.h"
#include "cli.h"
#include "report/file_class.h"

/* The path is the longest prefix that exists, as in FILE:LINE and FILE:TENSOR. */
static void protect_argument(const char *argument)
{
    if (!argument)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", argument);
    for (char *colon; access(path, F_OK) != 0 && (colon = strrchr(path, ':'));)
        *colon = '\0';
    protect_file(path, ROLE_INPUT);
}

/* As posix_spawnp and the shell search. */
static void protect_executable(const char *name)
{
    const char *directory = getenv("PATH");
    for (directory = directory ? directory : "/bin:/usr/bin"; !strchr(name, '/'); directory++) {
        int length = (int)strcspn(directory, ":");
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%.*s/%s", length ? length : 1, length ? directory : ".",
                     name) < PATH_MAX &&
            access(path, X_OK) == 0)
            protect_file(path, ROLE_IMPLEMENTATION);
        directory += length;
        if (!*directory)
            return;
    }
}

/* A program may be any argument, as after env or timeout. A report is never part of one. */
static void protect_command_token(const char *token)
{
    if (!*token || strcmp(token, "-") == 0)
        return;
    protect_executable(token);
    enum mx_file_class file_class = mx_classify_file(token);
    if (file_class == MX_FILE_EMPTY || file_class == MX_FILE_OTHER)
        protect_file(token, ROLE_IMPLEMENTATION);
}

/* An argument may be a path, --option=PATH, or a script for sh -c. */
static void protect_command_argument(const char *argument)
{
    protect_command_token(argument);
    const char *equals = strchr(argument, '=');
    if (equals)
        protect_command_token(equals + 1);
    char token[PATH_MAX], quote = '\0';
    size_t length = 0;
    for (const char *cursor = argument;; cursor++) {
        if (!*cursor || (!quote && strchr(" \t\n;|&<>()`=", *cursor))) {
            token[length] = '\0';
            length = 0;
            protect_command_token(token);
            if (!*cursor)
                return;
        } else if (quote ? *cursor == quote : *cursor == '\'' || *cursor == '"') {
            quote = (char)(quote ? '\0' : *cursor);
        } else if (length + 1 < sizeof token) {
            cursor += *cursor == '\\' && quote != '\'' && cursor[1];
            token[length++] = *cursor;
        }
    }
}

void protect_inputs(const struct arguments *arguments, const struct command *command)
{
    const char *const *options = arguments->options;
    if (options[OPTION_PROFILE] && !mx_find_profile(options[OPTION_PROFILE]))
        protect_file(options[OPTION_PROFILE], ROLE_INPUT);
    protect_argument(options[OPTION_CASES]);
    protect_argument(options[OPTION_WAIVE]);
    for (size_t i = 0; command->command_options && command->command_options[i].name; i++) {
        const char *value = command->command_options[i].value;
        if (value && strcmp(value, "FILE") == 0 && !(command->output_option_mask >> i & 1))
            protect_argument(arguments->command_values[i]);
    }
    for (size_t i = command->takes_operation; i < arguments->positional_count; i++)
        protect_argument(arguments->positionals[i]);

    if (options[OPTION_PLUGIN])
        protect_file(options[OPTION_PLUGIN], ROLE_IMPLEMENTATION);
    for (char *const *argument = arguments->implementation.command; argument && *argument;
         argument++)
        protect_command_argument(*argument);
}
