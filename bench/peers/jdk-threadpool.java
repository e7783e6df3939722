import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The JDK's ThreadPoolExecutor, with a fixed number of threads. */
final class Peer {
  private static final int QUEUE_BOUND = 1024;

  /** None of the JDK's own policies waits. */
  static void waitForRoom(Runnable task, ThreadPoolExecutor pool) {
    try {
      pool.getQueue().put(task);
    } catch (InterruptedException interruption) {
      throw new RejectedExecutionException(interruption);
    }
  }

  static ExecutorService bounded(int threads) {
    return new ThreadPoolExecutor(
        threads,
        threads,
        0,
        TimeUnit.SECONDS,
        new ArrayBlockingQueue<>(QUEUE_BOUND),
        Peer::waitForRoom);
  }

  static Runner.Job start(String workload, int size, int threads) {
    ExecutorService pool =
        workload.endsWith("-bounded") ? bounded(threads) : Executors.newFixedThreadPool(threads);
    return Submissions.job(workload, size, pool);
  }

  public static void main(String[] args) {
    Runner.serve(args, Peer::start);
  }
}
