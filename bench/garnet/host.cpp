// Usage: host BITSTREAM CYCLES COLUMN...
// Loads the array, drives random words, and prints for each cycle what the given columns show: a word if it is valid.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#include "VInterconnect.h"

// Most tiles are idle, so one is evaluated only if an input or its state has changed.
template <class Model> struct Tile {
  Model model{""};
  bool is_stale = true, is_resting = false;

  template <class Port> void set(Port &port, int value) {
    if (port != Port(value)) {
      port = value;
      is_stale = true;
      is_resting = false;
    }
  }

  void settle() {
    if (is_stale) model.eval();
    is_stale = false;
  }

  void clock() {
    if (is_resting) return;
    static std::vector<char> before(sizeof *model.rootp);
    std::memcpy(before.data(), model.rootp, before.size());
    for (int level : {1, 0}) {
      model.clk = level;
      model.eval();
    }
    is_resting = std::memcmp(before.data(), model.rootp, before.size()) == 0;
  }
};

#include "generated.h"

struct Column {
  IData &address, &data;
  CData &write;
  SData &in, &out;
  CData &valid;
};

int main(int count, char **arguments) {
  VInterconnect array;
  std::vector<Column> columns = {COLUMNS};
  auto run = [&](int cycles) {
    while (cycles--) {
      for (int level : {0, 1}) {
        array.clk = level;
        array.eval();
      }
    }
  };

  array.stall = (1 << columns.size()) - 1;
  array.reset = 1;
  run(4);
  array.reset = 0;
  std::FILE *bitstream = std::fopen(arguments[1], "r");
  for (unsigned address, data; std::fscanf(bitstream, "%x %x", &address, &data) == 2;) {
    for (unsigned x = 0; x < columns.size(); x++) {
      columns[x].write = x == (address >> 8 & 0xff);
      if (columns[x].write) columns[x].address = address, columns[x].data = data;
    }
    run(1);
  }
  for (auto &column : columns) column.write = 0;
  run(4);
  array.flush = 3;
  run(4);
  array.stall = 0;
  run(4);
  array.flush = 0;

  std::mt19937 random;
  for (int cycle = 0; cycle < std::atoi(arguments[2]); cycle++) {
    for (auto &column : columns) column.in = random();
    // The outputs are registers, so they do not follow these words yet.
    for (int at = 3; at < count; at++) {
      auto &column = columns[std::atoi(arguments[at])];
      column.valid ? std::printf("%u ", column.out) : std::printf("- ");
    }
    std::printf("\n");
    std::fflush(stdout);
    run(1);
  }
}
