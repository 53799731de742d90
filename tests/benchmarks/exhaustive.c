/* C_ij (AErr = 0, mean absolute error) by trying every domain for every range.
 *
 * The baseline for selfsim's speed: float32, vectors of neighbouring domains, threads over ranges.
 * Meant for 8-bit pixel values. Not part of the package.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Vectors wider than the processor's would be taken apart, and cost ten times as much. */
#if defined(__AVX512F__)
enum { LANES = 16 };
#elif defined(__AVX__)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
enum { GROUPS = 4, RUN = LANES * GROUPS };
typedef float floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int ints __attribute__((vector_size(4 * LANES)));

#define AT(pointer) (*(const floats *)(pointer))
#define FOR_GROUPS _Pragma("GCC unroll 4") for (int g = 0; g < GROUPS; g++)

struct level {
  int n, side, factor, places;
  float *boxes;   /* the mean of the factor x factor box at each pixel */
  float *mean;    /* of each shrunk domain */
  float *inverse; /* 1 / its sum of squared deviations; 0 if it is flat */
};

/* Add to each value the one `offset` further on, for offsets step, 2 step, ... across and down. */
static void window_sums(double *values, int n, int count, int step) {
  for (int reach = step; reach < count * step; reach *= 2) {
    for (int at = 0; at + reach < n * n; at++) values[at] += values[at + reach];
    for (int at = 0; at + reach * n < n * n; at++) values[at] += values[at + reach * n];
  }
}

static struct level prepare(const double *image, int n, int i, int j) {
  struct level l = {.n = n, .side = n >> i, .factor = 1 << (i - j), .places = n - (n >> j) + 1};
  int size = n * n, room = size + RUN, pixels = l.side * l.side;
  double *sums = malloc(2 * size * sizeof(double)), *squares = sums + size;
  l.boxes = calloc(3 * room, sizeof(float));
  l.mean = l.boxes + room;
  l.inverse = l.mean + room;

  memcpy(sums, image, size * sizeof(double));
  window_sums(sums, n, l.factor, 1);
  for (int at = 0; at < size; at++) {
    l.boxes[at] = sums[at] = sums[at] / (l.factor * l.factor) - 128;
    squares[at] = sums[at] * sums[at];
  }
  window_sums(sums, n, l.side, l.factor);
  window_sums(squares, n, l.side, l.factor);
  for (int at = 0; at < size; at++) {
    double deviations = squares[at] - sums[at] * sums[at] / pixels;
    l.mean[at] = sums[at] / pixels;
    l.inverse[at] = deviations > 1e-13 * squares[at] ? 1 / deviations : 0;
  }
  free(sums);
  return l;
}

/* The summed absolute residuals of a centred range against RUN domains, from `first` on. */
static inline void run_errors(const struct level *l, const float *range, int first, floats *error) {
  floats a[GROUPS] = {0}, b[GROUPS];
  for (int y = 0; y < l->side; y++)
    for (int x = 0; x < l->side; x++) {
      const float *d = l->boxes + first + (y * l->n + x) * l->factor;
      FOR_GROUPS a[g] += range[y * l->side + x] * AT(d + g * LANES);
    }
  FOR_GROUPS {
    a[g] *= AT(l->inverse + first + g * LANES);
    b[g] = a[g] * AT(l->mean + first + g * LANES);
    error[g] = (floats){0};
  }
  for (int y = 0; y < l->side; y++)
    for (int x = 0; x < l->side; x++) {
      const float *d = l->boxes + first + (y * l->n + x) * l->factor;
      FOR_GROUPS {
        floats residual = range[y * l->side + x] + b[g] - a[g] * AT(d + g * LANES);
        error[g] += (floats)((ints)residual & 0x7fffffff);
      }
    }
}

static float least_error(const struct level *l, const float *range, int top, int left) {
  ints lane;
  for (int at = 0; at < LANES; at++) lane[at] = at;
  floats least = (floats){0} + 1e30f, error[GROUPS];
  for (int y = 0; y < l->places; y++) {
    int overlap = l->factor == 1 && abs(y - top) < l->side ? l->side : 0;
    for (int x = 0; x < l->places; x += RUN) {
      run_errors(l, range, y * l->n + x, error);
      FOR_GROUPS {
        ints column = lane + x + g * LANES;
        ints apart = (column <= left - overlap) | (column >= left + overlap);
        ints take = (column < l->places) & apart & (error[g] < least);
        least = (floats)(((ints)error[g] & take) | ((ints)least & ~take));
      }
    }
  }
  float result = least[0];
  for (int at = 1; at < LANES; at++) result = fminf(result, least[at]);
  return result;
}

double exhaustive_feature(const double *image, int side, int i, int j) {
  struct level l = prepare(image, side, i, j);
  int across = 1 << i, pixels = l.side * l.side;
  double total = 0;
#pragma omp parallel reduction(+ : total)
  {
    float *range = malloc(pixels * sizeof(float));
#pragma omp for schedule(guided)
    for (int k = 0; k < across * across; k++) {
      int top = k / across * l.side, left = k % across * l.side;
      double mean = 0;
      for (int at = 0; at < pixels; at++)
        mean += range[at] = image[(top + at / l.side) * side + left + at % l.side];
      for (int at = 0; at < pixels; at++) range[at] -= mean / pixels;
      total += least_error(&l, range, top, left);
    }
    free(range);
  }
  free(l.boxes);
  return total / (side * side);
}

/* A row of all features for each of `count` tiles, which lie end to end. Threads share the tiles. */
void exhaustive_tiles(const double *tiles, int count, int side, int features, double *out) {
#pragma omp parallel for schedule(dynamic, 8)
  for (int tile = 0; tile < count; tile++) {
    const double *pixels = tiles + (size_t)tile * side * side;
    double *next = out + (size_t)tile * features;
    for (int i = 1; side >> i >= 2; i++)
      for (int j = i; j >= 0; j--) *next++ = exhaustive_feature(pixels, side, i, j);
  }
}
