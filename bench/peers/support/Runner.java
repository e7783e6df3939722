import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.Locale;
import java.util.function.LongSupplier;

/** What runner/main.c is to the native contenders. */
final class Runner {
  /** The steps of one run. Only {@code run} is timed. */
  record Job(Runnable reset, Runnable run, LongSupplier answer) {}

  interface Contender {
    /** Returns null if there is no job for the workload. */
    Job start(String workload, int size, int threads);
  }

  private static final OperatingSystemMXBean SYSTEM =
      ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

  static void serve(String[] args, Contender contender) throws IOException {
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
    job.reset.run();
    long cpuStart = SYSTEM.getProcessCpuTime();
    long start = System.nanoTime();
    job.run.run();
    long end = System.nanoTime();
    long cpuEnd = SYSTEM.getProcessCpuTime();
    return String.format(
        Locale.ROOT,
        "{\"answer\":%d,\"time_ms\":%f,\"cpu_ms\":%f}%n",
        job.answer.getAsLong(),
        (end - start) / 1e6,
        (cpuEnd - cpuStart) / 1e6);
  }
}
