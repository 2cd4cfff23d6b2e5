// With -DSLIP, each function has one fault.
#include <stdlib.h>
#include <string.h>

#ifdef SLIP
#define EITHER(right, wrong) (wrong)
#else
#define EITHER(right, wrong) (right)
#endif

struct point { int x, y; };
struct box { struct point low, high; long weight; };
struct vector { int length; int *elements; };
struct node { int key; struct node *next; };

static const unsigned char bits[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 200};
int calls = 3;

void shift(struct point *points, int n, struct point by) {
  for (int i = 0; i < n; i++) {
    points[i].x += by.x;
    points[i].y += EITHER(by.y, by.x);
  }
}

long by_value(struct box box) {
  struct point corner = box.high;
  box.weight = corner.x ^ EITHER(box.low.y, box.low.x);
  return box.weight;
}

unsigned walk(const unsigned *first, const unsigned *last) {
  unsigned sum = 0;
  for (const unsigned *at = first; at != last; at++)
    sum = EITHER(sum + *at, sum | *at);
  return sum;
}

void transpose(int from[8][8], int to[8][8]) {
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++)
      to[j][i] = from[i][EITHER(j, i)];
}

long length(const char *text) {
  const char *end = text;
  while (*end)
    end++;
  return end - text + EITHER(0, 1);
}

const char *find(const char *text, char letter) {
  for (; *text; text++)
    if (*text == letter)
      return text + EITHER(0, 1);
  return NULL;
}

int look_up(unsigned word) {
  calls++;
  return bits[word & 15] + bits[word >> EITHER(4, 3) & 15];
}

static void swap(int *a, int *b) {
  int kept = *a;
  *a = *b;
  *b = kept;
}

int ordered(int a, int b) {
  if (EITHER(a > b, a < b))
    swap(&a, &b);
  return a;
}

int commonest(int n, const unsigned char *digits) {
  int counts[4] = {0};
  for (int i = 0; i < n; i++)
    counts[digits[i] & 3]++;
  return counts[EITHER(1, 2)];
}

int *copied(int n, const int *from) {
  int *to = malloc(n * sizeof *to);
  memcpy(to, from, n * sizeof *to);
  to[0] = EITHER(1, 2);
  return to;
}

void scale(struct vector *vector, int factor) {
  for (int i = EITHER(0, 1); i < vector->length; i++)
    vector->elements[i] ^= factor;
}

int contains(const struct node *list, int key) {
  for (; list; list = list->next)
    if (list->key == key)
      return EITHER(1, 2);
  return 0;
}

void alternate(int steps, int *a, int *b) {
  for (int step = 0; step < steps; step++) {
    b[0] = a[0] ^ a[EITHER(1, 2)];
    int *kept = a;
    a = b;
    b = kept;
  }
}
