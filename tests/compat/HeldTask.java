import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;

/** Occupies its worker until released, interrupted or not. On its submitter it ends at once. */
final class HeldTask implements Runnable, Callable<Integer> {
  /** What {@code submit} makes of a task. The message of a failure is its text in the trace. */
  static final class Handle extends FutureTask<Integer> {
    final HeldTask task;

    Handle(HeldTask task) {
      super(task);
      this.task = task;
    }

    void fail(String reason) {
      setException(new Exception(reason));
    }

    String outcome() throws InterruptedException {
      if (!isDone()) return "pending";
      if (isCancelled()) return "cancelled";
      try {
        return "value-" + get();
      } catch (ExecutionException failure) {
        return failure.getCause().getMessage();
      }
    }
  }

  final int id;
  private final boolean fails;
  private final Thread submitter = Thread.currentThread();
  private final Semaphore released = new Semaphore(0);
  private final Semaphore ended = new Semaphore(0);
  private volatile int starts;
  private volatile boolean ranOnSubmitter;
  private volatile Thread heldThread;
  private volatile boolean sawInterrupt;

  HeldTask(int id, boolean fails) {
    this.id = id;
    this.fails = fails;
  }

  @Override
  public void run() {
    starts++;
    if (Thread.currentThread() == submitter) {
      ranOnSubmitter = true;
      return;
    }
    heldThread = Thread.currentThread();
    released.acquireUninterruptibly();
    sawInterrupt = Thread.currentThread().isInterrupted();
    ended.release();
  }

  @Override
  public Integer call() throws Exception {
    run();
    if (fails) throw new Exception("error-" + id);
    return id;
  }

  /** Returns whether the task had been interrupted. */
  boolean release() throws InterruptedException {
    heldThread = null;
    released.release();
    ended.acquire();
    return sawInterrupt;
  }

  int starts() {
    return starts;
  }

  boolean ranOnSubmitter() {
    return ranOnSubmitter;
  }

  /** Null before the task starts and after its release. */
  Thread heldThread() {
    return heldThread;
  }
}
