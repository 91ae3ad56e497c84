# Writes `count` MXFP8 dot products with an addend and `blocks` blocks of 32 lanes. They have few
# nonzero products, distant scales, zero blocks, NaN and Inf, and operands that repeat.
function draw(limit) {
    state = (state * 16807) % 2147483647
    return int(state / 16) % limit
}

function draw_code() {
    if (has_specials && draw(2))
        return draw(2) ? "7f" : "7c"
    return draw(6) ? sprintf("%02x", 1 + draw(120) + 128 * draw(2)) : "00"
}

BEGIN {
    state = 1
    printf "@ dot a=mxfp8-%s length=%d addend=yes\n", type, 32 * blocks
    for (row = 0; row < count; row++) {
        has_specials = draw(8) == 0
        for (block = 0; block < blocks; block++) {
            if (row % 5 == 4)
                continue
            is_zero = draw(blocks) > 1
            a[block] = b[block] = ""
            for (lane = 0; lane < 32; lane++) {
                is_used = !is_zero && draw(16) == 0
                is_nan_pair = row % 100 == 0 && block == 0 && lane == row / 100
                a[block] = a[block] " " (is_nan_pair ? "7f" : is_used ? draw_code() : "00")
                b[block] = b[block] " " (is_nan_pair ? "7f" : is_used ? draw_code() : "00")
            }
        }
        for (block = 0; block < blocks; block++)
            printf "%02x%s ", 102 + draw(60), a[block]
        for (block = 0; block < blocks; block++)
            printf "%02x%s ", 107 + draw(40), b[block]
        printf "%x\n", draw(3) ? (1 + draw(draw(2) ? 30 : 140)) * 8388608 + draw(8388608) : 0
    }
}
