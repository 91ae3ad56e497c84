/* The frozen generator: Philox4x32-10. Changing it changes every vector. */
#ifndef MX_BASE_RANDOM_H
#define MX_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* The words of one (seed, stream, index), in order. */
struct mx_random {
    uint32_t key[2];
    uint32_t counter[4]; /* position, stream, index low, index high */
    uint32_t words[4];
    int unread_count;
};

void mx_compute_philox(const uint32_t counter[4], const uint32_t key[2], uint32_t words[4]);

struct mx_random mx_random_create(uint64_t seed, uint32_t stream, uint64_t index);

static inline uint32_t mx_random_draw_word(struct mx_random *random)
{
    if (random->unread_count == 0) {
        mx_compute_philox(random->counter, random->key, random->words);
        random->counter[0]++;
        random->unread_count = 4;
    }
    return random->words[4 - random->unread_count--];
}

/* The same words as `count` calls of mx_random_draw_word, but faster. */
void mx_random_draw_words(struct mx_random *random, uint32_t *words, size_t count);

/* `count` is from 0 to 64. */
static inline uint64_t mx_random_draw_bits(struct mx_random *random, int count)
{
    uint64_t bits = mx_random_draw_word(random);
    if (count > 32)
        bits |= (uint64_t)mx_random_draw_word(random) << 32;
    return count < 64 ? bits & ((UINT64_C(1) << count) - 1) : bits;
}

/* In [0, limit), for a limit of at most 2^32. */
static inline uint32_t mx_random_draw_below(struct mx_random *random, uint64_t limit)
{
    return (uint32_t)((mx_random_draw_word(random) * limit) >> 32);
}

/* In [min, max]. */
static inline int mx_random_draw_between(struct mx_random *random, int min, int max)
{
    return min + (int)mx_random_draw_below(random, (uint64_t)(max - min) + 1);
}

static inline bool mx_random_draw_bool(struct mx_random *random)
{
    return mx_random_draw_word(random) & 1;
}

#endif
