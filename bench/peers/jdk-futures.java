import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

/** The JDK's CompletableFuture, and its ScheduledThreadPoolExecutor with remove-on-cancel. */
final class Peer {
  private static final long HOUR_NANOS = 3_600_000_000_000L;
  private static final long SHORT_DELAY_NANOS = 1_000_000;
  private static final int SHORT_TIMERS = 400;
  private static final long PERIOD_NANOS = 1_000_000_000;
  private static final long LEAD_NANOS = 20_000_000;
  private static final long LEAD_NANOS_PER_TASK = 1000;

  private static ScheduledThreadPoolExecutor scheduler;

  static void armDistantTimers(Future<?>[] timers) {
    Callable<Void> nothing = () -> null;
    for (int i = 0; i < timers.length; i++) {
      timers[i] = scheduler.schedule(nothing, HOUR_NANOS + Kernels.scramble(i) * 800, NANOSECONDS);
    }
  }

  static long armAndCancel(Future<?>[] timers) {
    armDistantTimers(timers);
    return cancelAll(timers);
  }

  static long cancelAll(Future<?>[] timers) {
    long cancelled = 0;
    for (int i = 0; i < timers.length; i++) {
      if (timers[i].cancel(false)) cancelled++;
      timers[i] = null;
    }
    return cancelled;
  }

  static long lateness(long delay, int timers) throws Exception {
    Submissions.Probe probe =
        () -> {
          long deadline = System.nanoTime() + delay;
          return scheduler.schedule(System::nanoTime, delay, NANOSECONDS).get() - deadline;
        };
    return Submissions.reportLatencies(probe, timers);
  }

  /** A port of the periodic tasks in workloads/neighbours/waiting.c. */
  static long periodic(int tasks) throws InterruptedException {
    Semaphore edge = new Semaphore(0);
    AtomicLong beats = new AtomicLong();
    Runnable beat =
        () -> {
          long index = beats.getAndIncrement();
          if (index == 0 || index == (tasks + 3) / 4) edge.release();
        };
    Future<?>[] series = new Future<?>[tasks];
    long first = System.nanoTime() + LEAD_NANOS + tasks * LEAD_NANOS_PER_TASK;
    for (int i = 0; i < tasks; i++) {
      long delay = first + i * PERIOD_NANOS / tasks - System.nanoTime();
      series[i] = scheduler.scheduleAtFixedRate(beat, delay, PERIOD_NANOS, NANOSECONDS);
    }
    edge.acquire();
    long start = System.nanoTime();
    long cpuStart = Submissions.cpuTime();
    edge.acquire();
    long cpu = Submissions.cpuTime() - cpuStart;
    Runner.report("core_percent", 100.0 * cpu / (System.nanoTime() - start));
    return cancelAll(series);
  }

  /** The stages pass one counter along, which spares boxing a number in each. */
  static long chain(int stages) {
    CompletableFuture<long[]> promise = new CompletableFuture<>();
    CompletableFuture<long[]> chain = promise;
    for (int i = 0; i < stages; i++) {
      chain =
          chain.thenApply(
              counter -> {
                counter[0]++;
                return counter;
              });
    }
    promise.complete(new long[1]);
    return chain.join()[0];
  }

  static long allOf(Executor pool, CompletableFuture<?>[] futures) {
    for (int i = 0; i < futures.length; i++) {
      futures[i] = CompletableFuture.supplyAsync(() -> Boolean.TRUE, pool);
    }
    CompletableFuture.allOf(futures).join();
    long results = 0;
    for (int i = 0; i < futures.length; i++) {
      if (futures[i].getNow(null) == Boolean.TRUE) results++;
      futures[i] = null;
    }
    return results;
  }

  static Runner.Job start(String workload, int size, int threads) {
    scheduler = new ScheduledThreadPoolExecutor(threads);
    scheduler.setRemoveOnCancelPolicy(true);
    return switch (workload) {
      case "timers" -> {
        Future<?>[] timers = new Future<?>[size];
        yield Runner.Job.onCleanHeap(() -> armAndCancel(timers));
      }
      case "timer-lateness" -> {
        armDistantTimers(new Future<?>[size]);
        Runner.call(() -> lateness(1, Submissions.CALLS_TO_COMPILE));
        yield Runner.Job.of(() -> lateness(SHORT_DELAY_NANOS, SHORT_TIMERS));
      }
      case "periodic" -> {
        Runner.call(() -> periodic(4 * Submissions.CALLS_TO_COMPILE));
        yield Runner.Job.onCleanHeap(() -> periodic(size));
      }
      case "chain" -> Runner.Job.onCleanHeap(() -> chain(size));
      case "all-of" -> {
        Executor pool = new ForkJoinPool(threads);
        CompletableFuture<?>[] futures = new CompletableFuture<?>[size];
        yield Runner.Job.onCleanHeap(() -> allOf(pool, futures));
      }
      default -> null;
    };
  }

  public static void main(String[] args) {
    Runner.serve(args, Peer::start);
  }
}
