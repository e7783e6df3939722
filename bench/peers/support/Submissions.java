import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

/** The executor suite for any ExecutorService: a port of workloads/executor/kernels.c. */
final class Submissions {
  /** Returns a latency in nanoseconds, or a negative number if it went wrong. */
  interface Probe {
    long latency() throws Exception;
  }

  /** A job that sleeps makes too few calls to get compiled, so it starts with this many. */
  static final int CALLS_TO_COMPILE = 30_000;

  private static final int SUBMITTERS = 4;
  private static final int MAX_CALLS_PER_MS = 10_000;
  private static final int PATIENT_POLLS = 20_000;
  private static final long POLL_NANOS = 50_000;
  private static final long IDLE_NANOS = 2_000_000;
  private static final long SETTLE_NANOS = 5_000_000;

  /** A thread's count is the middle of an array, which gives it a cache line of its own. */
  private static final int MIDDLE = 16;

  private static final List<AtomicLongArray> COUNTS = new CopyOnWriteArrayList<>();
  private static final ThreadLocal<AtomicLongArray> OWN_COUNT =
      ThreadLocal.withInitial(
          () -> {
            AtomicLongArray count = new AtomicLongArray(2 * MIDDLE);
            COUNTS.add(count);
            return count;
          });

  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
  private static long tasksAwaited;

  /** Returns null if the workload is not of this suite. */
  static Runner.Job job(String workload, int size, ExecutorService pool) {
    return switch (workload) {
      case "execute", "execute-bounded" -> Runner.Job.onCleanHeap(
          () -> floodFromOneThread(pool, size));
      case "execute-4x4", "execute-4x4-bounded" -> Runner.Job.onCleanHeap(
          () -> floodFromFourThreads(pool, size));
      case "round-trip" -> Runner.Job.of(() -> trips(pool, size, 0));
      case "round-trip-idle" -> {
        Runner.call(() -> trips(pool, CALLS_TO_COMPILE, 0));
        yield Runner.Job.of(() -> trips(pool, size, IDLE_NANOS));
      }
      case "round-trip-pinned" -> {
        Runner.call(() -> pinClientAndWorker(pool));
        yield Runner.Job.of(() -> trips(pool, size, 0));
      }
      case "round-trip-busy" -> {
        Runner.call(() -> trips(pool, CALLS_TO_COMPILE, 0));
        yield Runner.Job.of(
            () -> size - measure(trip(pool, 0), size * MAX_CALLS_PER_MS, size * 1_000_000L));
      }
      default -> null;
    };
  }

  /** Java has no call for this. Returns the CPU. */
  private static long pinThread(long cpu) throws Exception {
    String thread = Path.of("/proc/thread-self").toRealPath().getFileName().toString();
    Process taskset = new ProcessBuilder("taskset", "-pc", Long.toString(cpu), thread).start();
    if (taskset.waitFor() != 0) throw new IllegalStateException("taskset failed");
    return cpu;
  }

  /** The compilers and the collector stay unpinned. */
  private static long pinClientAndWorker(ExecutorService pool) throws Exception {
    String status = Files.readString(Path.of("/proc/thread-self/status"));
    long cpu = Long.parseLong(status.replaceAll("(?s).*Cpus_allowed_list:\\s*(\\d+).*", "$1"));
    return pinThread(pool.submit(() -> pinThread(cpu)).get());
  }

  private static void countTask() {
    AtomicLongArray own = OWN_COUNT.get();
    own.setOpaque(MIDDLE, own.getPlain(MIDDLE) + 1);
  }

  private static void submit(Executor pool, int count) {
    Runnable task = Submissions::countTask;
    for (int i = 0; i < count; i++) pool.execute(task);
  }

  private static long tasksSinceLastWait() {
    long total = 0;
    for (AtomicLongArray count : COUNTS) total += count.get(MIDDLE);
    return total - tasksAwaited;
  }

  private static long awaitTasks(int tasks) {
    long ran = tasksSinceLastWait();
    for (int stalls = 0; ran < tasks && stalls < PATIENT_POLLS; ) {
      LockSupport.parkNanos(POLL_NANOS);
      long latest = tasksSinceLastWait();
      stalls = latest == ran ? stalls + 1 : 0;
      ran = latest;
    }
    tasksAwaited += ran;
    return ran;
  }

  private static long floodFromOneThread(Executor pool, int tasks) {
    submit(pool, tasks);
    return awaitTasks(tasks);
  }

  private static long floodFromFourThreads(Executor pool, int tasks) throws InterruptedException {
    Thread[] submitters = new Thread[SUBMITTERS];
    for (int i = 0; i < SUBMITTERS; i++) {
      int share = (tasks + i) / SUBMITTERS;
      submitters[i] = new Thread(() -> submit(pool, share));
      submitters[i].start();
    }
    for (Thread submitter : submitters) submitter.join();
    return awaitTasks(tasks);
  }

  /** A permit left over from an earlier wait would end a single park early. */
  private static void sleep(long nanos) {
    long end = System.nanoTime() + nanos;
    for (long left = nanos; left > 0; left = end - System.nanoTime()) LockSupport.parkNanos(left);
  }

  private static long settledCpuTime() {
    sleep(SETTLE_NANOS);
    return cpuTime();
  }

  /** The process's own figure has steps of 10 ms. This leaves out the collector and compilers. */
  static long cpuTime() {
    long total = 0;
    for (long thread : THREADS.getAllThreadIds()) total += THREADS.getThreadCpuTime(thread);
    return total;
  }

  /** Stops after so many calls, or once latencies add up to the budget. Returns the wrong ones. */
  private static long measure(Probe probe, int most, long budgetNanos) throws Exception {
    long[] latencies = new long[most];
    int count = 0;
    long total = 0;
    long cpuStart = settledCpuTime();
    for (; count < most && total < budgetNanos; count++) {
      latencies[count] = probe.latency();
      total += latencies[count];
    }
    Runner.report("cpu_us", (settledCpuTime() - cpuStart) / 1e3 / count);

    Arrays.sort(latencies, 0, count);
    Runner.report("mean_us", total / 1e3 / count);
    Runner.report("p50_us", latencies[count / 2] / 1e3);
    Runner.report("p99_us", latencies[(int) (count * 99L / 100)] / 1e3);
    return Arrays.stream(latencies).filter(latency -> latency < 0).count();
  }

  static long reportLatencies(Probe probe, int count) throws Exception {
    return count - measure(probe, count, Long.MAX_VALUE);
  }

  private static long trips(ExecutorService pool, int trips, long idleNanos) throws Exception {
    return reportLatencies(trip(pool, idleNanos), trips);
  }

  private static Probe trip(ExecutorService pool, long idleNanos) {
    Thread waiter = Thread.currentThread();
    Callable<Boolean> runsElsewhere = () -> Thread.currentThread() != waiter;
    return () -> {
      sleep(idleNanos);
      long start = System.nanoTime();
      return pool.submit(runsElsewhere).get() ? System.nanoTime() - start : -1;
    };
  }
}
