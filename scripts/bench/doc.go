// Package bench measures the tools against their peers, as whole processes.
// It holds only tests, behind the build tag "bench"; run them with make bench.
// They print figures, and fail only if a command does or its output is wrong.
//
// $SEED changes the invented text. $BENCH_DIR keeps each test's files.
// $BENCH_SIZE, such as 0.05, shrinks the workloads, to try the benchmark out.
package bench
