import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;

/**
 * What runner.c is to filch, speaking protocol.h. The arguments are {@code common WORKERS}, or
 * {@code executor CORE MAX QUEUE KEEP_ALIVE_NS CORE_TIMES_OUT POLICY}.
 */
final class Peer {
  private static final long NEVER = -1;
  private static final int WARM_UP_TASKS = 20_000;
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
  private static final OperatingSystemMXBean SYSTEM =
      ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

  private static long origin;
  private static CountDownLatch unsettled;

  private record Pool(Executor executor, IntSupplier peakThreads) {}

  private static final class Task implements Runnable {
    final long due;
    final long cpu;
    final long block;
    volatile long offered = NEVER;
    volatile long started = NEVER;
    volatile long ended = NEVER;
    volatile long thread;
    volatile boolean rejected;

    Task(long due, long cpu, long block) {
      this.due = due;
      this.cpu = cpu;
      this.block = block;
    }

    @Override
    public void run() {
      long now = elapsed();
      thread = Thread.currentThread().getId();
      started = now;
      if (cpu > 0) compute(cpu);
      if (block > 0) sleepUntil(elapsed() + block);
      ended = elapsed();
      unsettled.countDown();
    }

    void reject() {
      rejected = true;
      unsettled.countDown();
    }
  }

  private static long elapsed() {
    return System.nanoTime() - origin;
  }

  private static void sleepUntil(long moment) {
    for (long left = moment - elapsed(); left > 0; left = moment - elapsed()) {
      LockSupport.parkNanos(left);
    }
  }

  private static void compute(long time) {
    long end = THREADS.getCurrentThreadCpuTime() + time;
    while (THREADS.getCurrentThreadCpuTime() < end) {}
  }

  /** Tasks go to the pool directly, because runAsync bypasses a common pool of one worker. */
  private static Pool commonPool(String workers) {
    System.setProperty("java.util.concurrent.ForkJoinPool.common.parallelism", workers);
    ForkJoinPool pool = ForkJoinPool.commonPool();
    if (pool.getParallelism() != Integer.parseInt(workers)) {
      throw new IllegalStateException("the common pool has " + pool.getParallelism() + " workers");
    }
    int others = THREADS.getThreadCount() - pool.getPoolSize();
    return new Pool(pool, () -> THREADS.getPeakThreadCount() - others);
  }

  /** The JDK's policies, except that a task which will never run is told so. */
  private static RejectedExecutionHandler policy(String name) {
    return switch (name) {
      case "caller-runs" -> new ThreadPoolExecutor.CallerRunsPolicy();
      case "discard-oldest" -> (task, pool) -> {
        if (pool.getQueue().poll() instanceof Task oldest) {
          oldest.reject();
          pool.execute(task);
        } else {
          ((Task) task).reject();
        }
      };
      default -> (task, pool) -> ((Task) task).reject();
    };
  }

  private static Pool threadPool(String[] args) {
    int capacity = Integer.parseInt(args[3]);
    BlockingQueue<Runnable> queue =
        capacity == 0 ? new SynchronousQueue<>() : new LinkedBlockingQueue<>(capacity);
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            Integer.parseInt(args[1]),
            Integer.parseInt(args[2]),
            Long.parseLong(args[4]),
            TimeUnit.NANOSECONDS,
            queue,
            policy(args[6]));
    pool.allowCoreThreadTimeOut(Boolean.parseBoolean(args[5]));
    return new Pool(pool, pool::getLargestPoolSize);
  }

  private static Pool openPool(String[] args) {
    return args[0].equals("common") ? commonPool(args[1]) : threadPool(args);
  }

  private static void play(Task[] tasks, long cutOff, Executor pool) throws InterruptedException {
    unsettled = new CountDownLatch(tasks.length);
    origin = System.nanoTime();
    for (Task next : tasks) {
      sleepUntil(next.due);
      long now = elapsed();
      if (now >= cutOff) break;
      next.offered = now;
      pool.execute(next);
    }
    unsettled.await(cutOff - elapsed(), TimeUnit.NANOSECONDS);
  }

  /** Gets the paths compiled. An executor is then replaced, to start without threads like filch's. */
  private static void warmUp(Executor pool) throws InterruptedException {
    Task[] tasks = new Task[WARM_UP_TASKS];
    for (int i = 0; i < tasks.length; i++) tasks[i] = new Task(i * 25_000L, 1, i % 2);
    play(tasks, Long.MAX_VALUE, pool);
    if (pool instanceof ThreadPoolExecutor used) used.shutdown();
    System.gc();
  }

  private static LongBuffer longsOf(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()).asLongBuffer();
  }

  private static LongBuffer receive(int count) throws IOException {
    return longsOf(System.in.readNBytes(count * Long.BYTES));
  }

  private static void answer(Task[] tasks, long cpu, long peakThreads) {
    byte[] bytes = new byte[(5 * tasks.length + 2) * Long.BYTES];
    LongBuffer out = longsOf(bytes);
    for (Task task : tasks) {
      long ended = task.ended; // first, so that a task caught running has no end without a start
      out.put(task.offered).put(task.started).put(ended).put(task.thread);
      out.put(task.rejected ? 1 : 0);
    }
    out.put(cpu).put(peakThreads);
    System.out.writeBytes(bytes);
    System.out.flush();
  }

  public static void main(String[] args) throws IOException, InterruptedException {
    LongBuffer plan = receive(2);
    Task[] tasks = new Task[(int) plan.get()];
    LongBuffer in = receive(3 * tasks.length);
    for (int i = 0; i < tasks.length; i++) tasks[i] = new Task(in.get(), in.get(), in.get());

    warmUp(openPool(args).executor);
    Pool pool = openPool(args);
    long cpuBefore = SYSTEM.getProcessCpuTime();
    play(tasks, plan.get(), pool.executor);
    answer(tasks, SYSTEM.getProcessCpuTime() - cpuBefore, pool.peakThreads.getAsInt());
    Runtime.getRuntime().halt(0);
  }
}
