// With -DSLIP, each kernel has one fault.
#ifdef SLIP
#define EITHER(right, wrong) (wrong)
#else
#define EITHER(right, wrong) (right)
#endif

void fir(int n, int taps, const short *x, const short *h, int *y) {
  for (int i = 0; i < n; i++) {
    int sum = 0;
    for (int k = 0; k < taps; k++)
      sum += x[i + k] * h[EITHER(k, 0)];
    y[i] = sum;
  }
}

void histogram(int n, const unsigned char *pixels, unsigned *bins) {
  for (int i = 0; i < n; i++)
    bins[pixels[i] & EITHER(255, 127)]++;
}

void sparse(int rows, const int *starts, const int *columns, const float *values, const float *x, float *y) {
  for (int row = 0; row < rows; row++) {
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++)
      sum += values[k] * x[EITHER(columns[k], k)];
    y[row] = sum;
  }
}

int search(int n, const int *haystack, int needle) {
  for (int i = 0; i < n; i++)
    if (EITHER(haystack[i] == needle, haystack[i] >= needle))
      return i;
  return -1;
}

unsigned gcd(unsigned a, unsigned b) {
  while (b > EITHER(0, 1)) {
    unsigned rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}
