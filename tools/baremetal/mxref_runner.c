/* Unpacks each case, calls the device, and prints a checksummed log line. */
#include "mxref_runner.h"

/* mxref gen --as c -o mxref_vectors.h */
#include "mxref_vectors.h"

#if MXREF_VECTORS_VERSION != 1
#error "these vectors need the runner of the mxref that wrote them"
#endif

/* Nothing here relies on start-up code to initialize .data or .bss. */
static uint32_t inputs[MXREF_INPUT_WORDS], outputs[MXREF_OUTPUT_WORDS];

struct log {
    uint32_t index;  /* of the line */
    uint32_t crc;    /* of the line so far */
    uint32_t digest; /* of every input so far, which identifies the vectors */
};

static void print_char(struct log *log, char c)
{
    log->crc ^= (uint8_t)c;
    for (int bit = 0; bit < 8; bit++)
        log->crc = log->crc >> 1 ^ (log->crc & 1 ? 0xedb88320U : 0);
    mxref_putchar(c);
}

static void print_text(struct log *log, const char *text)
{
    while (*text)
        print_char(log, *text++);
}

static void print_hex(struct log *log, uint32_t word, bool with_leading_zeros)
{
    for (int shift = 28; shift >= 0; shift -= 4)
        if (with_leading_zeros || word >> shift || shift == 0)
            print_char(log, "0123456789abcdef"[word >> shift & 15]);
}

static void start_line(struct log *log)
{
    log->crc = 0xffffffffU;
    print_text(log, "MXREF1 ");
    print_hex(log, log->index++, false);
    print_char(log, ' ');
}

static void end_line(struct log *log)
{
    uint32_t crc = ~log->crc;
    print_char(log, '*');
    print_hex(log, crc, true);
    print_char(log, '\n');
}

static void unpack_inputs(struct log *log, const struct mxref_fields *fields, const uint8_t *bytes)
{
    uint32_t *words = inputs;
    for (; fields->count && !fields->is_output; fields++) {
        for (uint32_t lane = 0; lane < fields->count; lane++) {
            uint32_t word = 0;
            for (unsigned byte_index = (fields->bits + 7U) >> 3; byte_index-- > 0;) {
                word = word << 8 | *bytes++;
                if ((byte_index & 3) == 0) {
                    words[byte_index >> 2] = word;
                    word = 0;
                }
            }
            log->digest = (log->digest << 5 | log->digest >> 27) + *words;
            words += (fields->bits + 31U) >> 5;
        }
    }
}

/* Whole words, so that mxref sees any stray bit above a field. */
static void print_outputs(struct log *log, const struct mxref_fields *fields)
{
    const uint32_t *words = outputs;
    for (; fields->count; fields++) {
        unsigned word_count = (fields->bits + 31U) >> 5;
        for (uint32_t lane = 0; fields->is_output && lane < fields->count; lane++) {
            for (unsigned word = word_count; word-- > 0;)
                /* NOLINTNEXTLINE(*ArrayBound): MXREF_OUTPUT_WORDS covers every section's fields */
                print_hex(log, words[word], word + 1 < word_count);
            print_char(log, ' ');
            words += word_count;
        }
    }
}

static void run_section(struct log *log, const struct mxref_section *section)
{
    bool supported = mxref_begin_section(section->keys);
    const uint8_t *bytes = section->cases;
    for (uint32_t case_index = 0; case_index < section->case_count;
         case_index++, bytes += section->case_bytes) {
        unpack_inputs(log, section->fields, bytes + 1);
        /* So that an output left unwritten cannot pass on the last case's value. */
        for (uint32_t word = 0; word < MXREF_OUTPUT_WORDS; word++)
            outputs[word] = 0xdeadbeefU;
        /* Before the line starts: the unit may print too. */
        bool answered = supported && mxref_answer_case(inputs, outputs);
        start_line(log);
        if (answered)
            print_outputs(log, section->fields);
        else
            print_text(log, "- ");
        end_line(log);
    }
}

void mxref_run(void)
{
    struct log log;
    log.index = log.digest = 0;
    for (unsigned section = 0; section < MXREF_SECTION_COUNT; section++)
        run_section(&log, &mxref_sections[section]);
    start_line(&log);
    print_text(&log, "end ");
    print_hex(&log, log.digest, true);
    print_char(&log, ' ');
    end_line(&log);
}

static bool is_token_end(char c)
{
    return c == ' ' || c == '\0';
}

static const char *skip_token(const char *text)
{
    while (!is_token_end(*text))
        text++;
    while (*text == ' ')
        text++;
    return text;
}

static bool is_same_token(const char *a, const char *b)
{
    for (; !is_token_end(*a) && *a == *b; a++)
        b++;
    return is_token_end(*a) && is_token_end(*b);
}

bool mxref_keys_have(const char *keys, const char *tokens)
{
    for (; *tokens; tokens = skip_token(tokens)) {
        const char *key = keys;
        while (*key && !is_same_token(key, tokens))
            key = skip_token(key);
        if (!*key && *tokens != ' ')
            return false;
    }
    return true;
}
