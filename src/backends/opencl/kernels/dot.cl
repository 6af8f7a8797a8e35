// Tiled matrix multiplication in the contract's order.
//
// A work-group of ITEMS_DOWN by ITEMS_ACROSS computes one tile of the output, and each work-item
// keeps ROWS by VECTORS vectors of WIDTH floats in registers. Both operands pass through local
// memory TILE_DEPTH terms at a time, each work-item fetching a run of neighbouring elements at once.
// LEVELS is 1 if a work-group's depth is one block, 2 if it is one span, and otherwise 3.
//
// The depth may be cut into `pieces` of `piece_depth`, a block or a span. Each is then a batch of the
// output of its own, and spans.cl adds them up.

#define BLOCK 256
#define SPAN 4096
#define TILE_ROWS (ITEMS_DOWN * ROWS)
#define TILE_COLUMNS (ITEMS_ACROSS * VECTORS * WIDTH)

typedef VECTOR(float) floats;

#define EACH_VECTOR(statement)                            \
  _Pragma("unroll") for (int r = 0; r < ROWS; ++r) {      \
    _Pragma("unroll") for (int v = 0; v < VECTORS; ++v) { \
      statement;                                          \
    }                                                     \
  }

// Zeroes what is below `limit`. The sign of a zero cannot reach a result, which is +0.
INLINE floats zero_below(floats x, uint limit) {
  const VECTOR(uint) bits = VECTOR_TO_BITS(x);
  return VECTOR_FROM_BITS((bits & 0x7FFFFFFFu) < limit ? (VECTOR(uint))0 : bits);
}

INLINE floats add_sums(floats a, floats b) { return zero_below(a + b, 0x00800000u); }

// Two factors that are each zero or at least 2^-39 cannot underflow, so they need no flush.
INLINE int is_risky(float x) { return (TO_BITS(x) & 0x7FFFFFFFu) - 1u < (88u << 23) - 1u; }

// Fills tile[k][x] from READ(x, k), with zeros beyond the matrix. Runs follow the operand's memory.
#define FETCH(tile, READ, EXTENT, first, size, ALONG_K, RUN)                  \
  for (int e = ITEM * RUN; e < EXTENT * TILE_DEPTH; e += GROUP_SIZE * RUN) {  \
    const int x = ALONG_K ? e / TILE_DEPTH : e % EXTENT;                      \
    const int k = ALONG_K ? e % TILE_DEPTH : e / EXTENT;                      \
    const index_t x_left = (index_t)size - first - x;                         \
    const index_t k_left = end - start - k;                                   \
    const index_t inside =                                                    \
        ALONG_K ? (x_left > 0 ? k_left : 0) : (k_left > 0 ? x_left : 0);      \
    float values[RUN];                                                        \
    if (inside >= RUN) {                                                      \
      _Pragma("unroll") for (int i = 0; i < RUN; ++i) {                       \
        values[i] = READ(first + x, start + k, i);                            \
      }                                                                       \
    } else {                                                                  \
      _Pragma("unroll") for (int i = 0; i < RUN; ++i) {                       \
        values[i] = i < inside ? READ(first + x, start + k, i) : 0.0f;        \
      }                                                                       \
    }                                                                         \
    _Pragma("unroll") for (int i = 0; i < RUN; ++i) {                         \
      const float value = flush(values[i]);                                   \
      risky |= is_risky(value);                                               \
      tile[k + ALONG_K * i][x + !ALONG_K * i] = value;                        \
    }                                                                         \
  }

#define READ_LEFT(row, k, step) LEFT(batch, row, k, step)
#define READ_RIGHT(column, k, step) RIGHT(batch, k, column, step)

#define MULTIPLY_TILES(SETTLE)                                                              \
  for (int k = 0; k < TILE_DEPTH; ++k) {                                                    \
    floats factors[VECTORS];                                                                \
    _Pragma("unroll") for (int v = 0; v < VECTORS; ++v) {                                   \
      factors[v] = VECTOR_LOAD(&right[k][(v * ITEMS_ACROSS + across) * WIDTH]);             \
    }                                                                                       \
    EACH_VECTOR(block[r][v] =                                                               \
                    SETTLE(FUSED((floats)left[k][down * ROWS + r], factors[v], block[r][v]))) \
  }
#define AS_IT_IS(x) (x)
#define BY_RULE_4(x) zero_below(x, 0x00800001u)

KERNEL void run(long pieces, long piece_depth, long rows, long columns,
                long depth LEFT_PARAMETERS RIGHT_PARAMETERS OUTPUT_PARAMETERS) {
  // The padding spreads a column's writes over the memory banks.
  LOCAL float left[TILE_DEPTH][TILE_ROWS + 4] __attribute__((aligned(64)));
  LOCAL float right[TILE_DEPTH][TILE_COLUMNS + WIDTH] __attribute__((aligned(64)));
  LOCAL int risky_step;  // The last step, counted from 1, whose tiles hold a risky factor.

  const index_t tiles_across = ((index_t)columns + TILE_COLUMNS - 1) / TILE_COLUMNS;
  const index_t tiles_down = ((index_t)rows + TILE_ROWS - 1) / TILE_ROWS;
  const index_t matrix = GROUP / tiles_across / tiles_down;
  const index_t batch = matrix / (index_t)pieces;
  const index_t begin = (matrix - batch * (index_t)pieces) * (index_t)piece_depth;
  const index_t end = (index_t)minimum_long(depth, begin + piece_depth);
  const index_t first_row = GROUP / tiles_across % tiles_down * TILE_ROWS;
  const index_t first_column = GROUP % tiles_across * TILE_COLUMNS;
  const int down = ITEM / ITEMS_ACROSS;
  const int across = ITEM % ITEMS_ACROSS;

  floats block[ROWS][VECTORS];
  EACH_VECTOR(block[r][v] = 0.0f)
#if LEVELS > 1
  floats span[ROWS][VECTORS];
  EACH_VECTOR(span[r][v] = 0.0f)
#endif
#if LEVELS > 2
  floats total[ROWS][VECTORS];
  EACH_VECTOR(total[r][v] = 0.0f)
#endif
  if (ITEM == 0) risky_step = 0;

  for (index_t start = begin; start < end; start += TILE_DEPTH) {
    const int step = (int)(start / TILE_DEPTH) + 1;
    BARRIER();
    int risky = 0;
    FETCH(left, READ_LEFT, TILE_ROWS, first_row, rows, LEFT_ALONG_K, LEFT_RUN)
    FETCH(right, READ_RIGHT, TILE_COLUMNS, first_column, columns, RIGHT_ALONG_K, RIGHT_RUN)
    if (risky) ATOMIC_MAXIMUM(&risky_step, step);
    BARRIER();

    if (risky_step == step) {
      MULTIPLY_TILES(BY_RULE_4)
    } else {
      MULTIPLY_TILES(AS_IT_IS)
    }
#if LEVELS > 1
    const int is_last = start + TILE_DEPTH >= end;
    if ((start + TILE_DEPTH) % BLOCK == 0 || is_last) {
      EACH_VECTOR(span[r][v] = add_sums(span[r][v], block[r][v]); block[r][v] = 0.0f)
    }
#endif
#if LEVELS > 2
    if ((start + TILE_DEPTH) % SPAN == 0 || is_last) {
      EACH_VECTOR(total[r][v] = add_sums(total[r][v], span[r][v]); span[r][v] = 0.0f)
    }
#endif
  }

#if LEVELS == 1
#define RESULTS block
#elif LEVELS == 2
#define RESULTS span
#else
#define RESULTS total
#endif
  float results[ROWS * VECTORS * WIDTH];
  EACH_VECTOR(VECTOR_STORE(RESULTS[r][v], results + (r * VECTORS + v) * WIDTH))
  // OUTPUT may be a long fused expression, and each copy of it would add to the time of a build.
  _Pragma("unroll 1") for (int e = 0; e < ROWS * VECTORS; ++e) {
    const index_t row = first_row + down * ROWS + e / VECTORS;
    const index_t column = first_column + (e % VECTORS * ITEMS_ACROSS + across) * WIDTH;
    const int count = row < (index_t)rows ? (int)minimum_long(columns - column, WIDTH) : 0;
    _Pragma("unroll 1") for (int i = 0; i < count; ++i) {
      OUTPUT(matrix, row, column + i, canonical_total(results[e * WIDTH + i]));
    }
  }
}
