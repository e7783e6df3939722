import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.function.LongSupplier;

/** What runner/main.c is to the native contenders. */
final class Runner {
  /** The steps of one run. Only {@code run} is timed. */
  record Job(Runnable reset, Runnable run, LongSupplier answer) {
    /** A job with nothing to reset, whose timed step returns the answer. */
    static Job of(Callable<Long> step) {
      long[] answer = {0};
      return new Job(() -> {}, () -> answer[0] = call(step), () -> answer[0]);
    }

    /** The same, for a job that the garbage of earlier runs can make several times slower. */
    static Job onCleanHeap(Callable<Long> step) {
      Job job = of(step);
      return new Job(System::gc, job.run, job.answer);
    }
  }

  interface Contender {
    /** Returns null if there is no job for the workload. */
    Job start(String workload, int size, int threads);
  }

  private static final OperatingSystemMXBean SYSTEM =
      ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

  private static final StringBuilder FIGURES = new StringBuilder();

  /** Adds a figure to those of the current run. */
  static void report(String metric, double value) {
    FIGURES.append(String.format(Locale.ROOT, ",\"%s\":%f", metric, value));
  }

  static long call(Callable<Long> step) {
    try {
      return step.call();
    } catch (Exception failure) {
      throw new IllegalStateException(failure);
    }
  }

  /** Exits when done, because a pool's threads would keep the process alive. */
  static void serve(String[] args, Contender contender) {
    try {
      answerRequests(args, contender);
      System.exit(0);
    } catch (IOException | RuntimeException | OutOfMemoryError failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  private static void answerRequests(String[] args, Contender contender) throws IOException {
    Job job = contender.start(args[0], Integer.parseInt(args[1]), Integer.parseInt(args[2]));
    if (job == null) {
      System.out.println("{\"absent\":true}");
      return;
    }
    System.gc(); // moves the data to where long-lived data would be
    System.out.println("{\"warm_up_ms\":1500}");

    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
    for (String request = requests.readLine(); request != null; request = requests.readLine()) {
      StringBuilder replies = new StringBuilder();
      for (int runs = Integer.parseInt(request); runs > 0; runs--) {
        replies.append(runOnce(job));
      }
      System.out.print(replies);
    }
  }

  private static String runOnce(Job job) {
    FIGURES.setLength(0);
    job.reset.run();
    long cpuStart = SYSTEM.getProcessCpuTime();
    long start = System.nanoTime();
    job.run.run();
    long end = System.nanoTime();
    long cpuEnd = SYSTEM.getProcessCpuTime();
    report("time_ms", (end - start) / 1e6);
    report("cpu_ms", (cpuEnd - cpuStart) / 1e6);
    return "{\"answer\":" + job.answer.getAsLong() + FIGURES + "}\n";
  }
}
