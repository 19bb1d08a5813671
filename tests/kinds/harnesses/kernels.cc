#include <benchmark/benchmark.h>

#include <cstdio>
#include <cstdlib>

// Manual times, so that every value is exact.
static void BM_Copy(benchmark::State& state) {
  const char* slower = std::getenv("SLOWER");
  for (auto _ : state) state.SetIterationTime(state.range(0) * 1e-3 * (slower ? std::atof(slower) : 1));
  state.SetBytesProcessed(state.iterations() * 1000);
  state.counters["blocks"] = 7;
  state.SetLabel("plain");
}
BENCHMARK(BM_Copy)->Arg(2)->Arg(20)->UseManualTime()->Unit(benchmark::kMicrosecond);
BENCHMARK(BM_Copy)->Name("BM_Odd<int*, a+b>[0]")->Arg(3)->UseManualTime()->Repetitions(2)->ReportAggregatesOnly();

static void BM_Twin(benchmark::State& state) {
  static int twins = 0;
  for (auto _ : state) state.SetIterationTime(0.004);
  state.counters["twin"] = ++twins;
}
BENCHMARK(BM_Twin)->UseManualTime()->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK(BM_Twin)->UseManualTime()->Iterations(1);

static void BM_Sum(benchmark::State& state) {
  for (auto _ : state)
    for (int i = 0; i < state.range(0); ++i) benchmark::DoNotOptimize(i);
  state.SetComplexityN(state.range(0));
}
BENCHMARK(BM_Sum)->Arg(100)->Arg(10000)->Complexity();

static void BM_Error(benchmark::State& state) { state.SkipWithError("no input file"); }
BENCHMARK(BM_Error);

static void BM_Skip(benchmark::State& state) { state.SkipWithMessage("needs AVX-1024"); }
BENCHMARK(BM_Skip);

static void BM_Crash(benchmark::State&) { std::abort(); }
BENCHMARK(BM_Crash);

int main(int argc, char** argv) {
  std::puts("kernels, version 1");
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
