// Firmware that filters blocks of samples: in fixed point with DSP instructions, and then in
// floating point. It never sleeps.

#include <array>
#include <cstddef>
#include <cstdint>

namespace {

constexpr uint32_t kBlocks = 8'000;
constexpr size_t kBlock = 64;
constexpr size_t kTaps = 16;

// Triangular windows, whose taps add up to a little under one.
template <class T>
constexpr std::array<T, kTaps> Window(float scale) {
  std::array<T, kTaps> taps{};
  for (size_t i = 0; i < kTaps; ++i) taps[i] = (i < kTaps / 2 ? i + 1 : kTaps - i) * scale / 73;
  return taps;
}
constexpr auto kFixedTaps = Window<int16_t>(32768);
constexpr auto kFloatTaps = Window<float>(1);

struct Biquad {
  float b0, b1, b2, a1, a2;
  float first, second;
};

Biquad biquads[] = {{0.0675f, 0.1349f, 0.0675f, -1.1430f, 0.4128f},
                    {0.9565f, -1.9131f, 0.9565f, -1.9112f, 0.9150f}};
// Each starts with the end of the block before.
int16_t raw[kTaps + kBlock];
float levels[kTaps + kBlock];
float smooth[kBlock];
uint32_t noise = 1;

int32_t PairAt(const int16_t* samples) {
  int32_t pair = 0;
  __builtin_memcpy(&pair, samples, sizeof(pair));
  return pair;
}

// A sawtooth with noise on it, two samples at a time.
[[gnu::noinline]] void Sample() {
  for (size_t i = 0; i < kTaps; ++i) raw[i] = raw[kBlock + i];
  for (size_t i = 0; i < kBlock; i += 2) {
    noise = noise * 1664525 + 1013904223;
    int32_t pair = 0;
    asm("shadd16 %0, %1, %2" : "=r"(pair) : "r"(noise), "r"(0));
    asm("qadd16 %0, %0, %1" : "+r"(pair) : "r"(i * 0x01400140));
    __builtin_memcpy(&raw[kTaps + i], &pair, sizeof(pair));
  }
}

[[gnu::noinline]] void FilterInFixedPoint() {
  for (size_t i = 0; i < kTaps; ++i) levels[i] = levels[kBlock + i];
  for (size_t i = 0; i < kBlock; ++i) {
    int32_t sum = 0;
    for (size_t tap = 0; tap < kTaps; tap += 2) {
      const int32_t samples = PairAt(&raw[i + tap]);
      asm("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(samples), "r"(PairAt(&kFixedTaps[tap])));
    }
    asm("ssat %0, #16, %0, asr #15" : "+r"(sum));
    levels[kTaps + i] = static_cast<float>(sum) * 3.3e-4f;
  }
}

[[gnu::noinline]] void FilterInFloatingPoint() {
  for (size_t i = 0; i < kBlock; ++i) {
    float x = 0;
    for (size_t tap = 0; tap < kTaps; ++tap) x += levels[i + tap] * kFloatTaps[tap];
    for (Biquad& stage : biquads) {
      const float y = stage.b0 * x + stage.first;
      stage.first = stage.b1 * x - stage.a1 * y + stage.second;
      stage.second = stage.b2 * x - stage.a2 * y;
      x = y;
    }
    smooth[i] = x;
  }
}

// The square of the ratio of the peak to the root mean square.
[[gnu::noinline]] float Crest() {
  float energy = 0;
  float peak = 0;
  for (const float x : smooth) {
    energy += x * x;
    if (__builtin_fabsf(x) > peak) peak = __builtin_fabsf(x);
  }
  return peak * peak * kBlock / energy;
}

}  // namespace

int main() {
  for (uint32_t block = 0; block < kBlocks; ++block) {
    Sample();
    FilterInFixedPoint();
    FilterInFloatingPoint();
    const float crest = Crest();
    if (!(crest >= 1 && crest <= kBlock)) return 1;
  }
  return 0;
}
