import static java.util.concurrent.ForkJoinTask.adapt;
import static java.util.concurrent.ForkJoinTask.invokeAll;

import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RecursiveAction;
import java.util.function.Supplier;

/** The JDK's ForkJoinPool: fork one half, compute the other, then take the fork back or join it. */
final class Peer {
  private static ForkJoinPool pool;

  /** Keeps its result in a field, which spares RecursiveTask's boxing. */
  abstract static class Count extends RecursiveAction {
    long result;

    final long joined() {
      join();
      return result;
    }
  }

  static final class Fib extends Count {
    final int n;

    Fib(int n) {
      this.n = n;
    }

    @Override
    protected void compute() {
      result = fib(n);
    }

    static long fib(int n) {
      if (n < 2) return n;
      Fib larger = new Fib(n - 1);
      larger.fork();
      return fib(n - 2) + (larger.tryUnfork() ? fib(n - 1) : larger.joined());
    }
  }

  static final class Sum extends Count {
    final Kernels.Tree node;

    Sum(Kernels.Tree node) {
      this.node = node;
    }

    @Override
    protected void compute() {
      result = sum(node);
    }

    static long sum(Kernels.Tree node) {
      if (node.left() == null) return node.value();
      Sum right = new Sum(node.right());
      right.fork();
      long left = sum(node.left());
      return node.value() + left + (right.tryUnfork() ? sum(node.right()) : right.joined());
    }
  }

  static final class Place extends Count {
    final int open, left, right, untried;

    Place(int open, int left, int right, int untried) {
      this.open = open;
      this.left = left;
      this.right = right;
      this.untried = untried;
    }

    @Override
    protected void compute() {
      result = place(open, left, right, untried);
    }

    static long place(int open, int left, int right, int untried) {
      if (untried == 0) return open == 0 ? 1 : 0;
      int square = Integer.lowestOneBit(untried);
      Place skipped = new Place(open, left, right, untried ^ square);
      skipped.fork();
      int nextLeft = (left | square) << 1;
      int nextRight = (right | square) >>> 1;
      int nextOpen = open ^ square;
      long taken = place(nextOpen, nextLeft, nextRight, nextOpen & ~(nextLeft | nextRight));
      if (skipped.tryUnfork()) return taken + place(open, left, right, untried ^ square);
      return taken + skipped.joined();
    }
  }

  /** Counts the subtree of one child, or of the node itself if the index is -1. */
  static final class Search extends Count {
    final Kernels.UtsNode parent;
    final int index;

    Search(Kernels.UtsNode parent, int index) {
      this.parent = parent;
      this.index = index;
    }

    @Override
    protected void compute() {
      Kernels.UtsNode node = index < 0 ? parent : parent.child(index);
      result = 1;
      if (node.children() == 0) return;
      Search[] children = new Search[node.children()];
      for (int i = 0; i < children.length; i++) children[i] = new Search(node, i);
      invokeAll(children);
      for (Search child : children) result += child.result;
    }
  }

  static void both(Runnable first, Runnable second) {
    invokeAll(adapt(first), adapt(second));
  }

  static void merge(Kernels.Merge range) {
    Kernels.Merge[] halves = range.finishOrSplit();
    if (halves != null) both(() -> merge(halves[0]), () -> merge(halves[1]));
  }

  static void sort(Kernels.Sort range) {
    if (range.end() - range.begin() <= Kernels.SORT_CUT_OFF) {
      range.finish();
    } else {
      both(() -> sort(range.low()), () -> sort(range.high()));
      merge(range.rest());
    }
  }

  static void multiply(Kernels.Product whole) {
    if (whole.isSmall()) {
      whole.finish();
    } else if (whole.halvesAreIndependent()) {
      both(() -> multiply(whole.half(0)), () -> multiply(whole.half(1)));
    } else {
      multiply(whole.half(0));
      multiply(whole.half(1));
    }
  }

  static Runner.Job counting(int calls, Supplier<Count> root) {
    long[] total = {0};
    Runnable run =
        () -> {
          for (int call = 0; call < calls; call++) {
            Count task = root.get();
            pool.invoke(task);
            total[0] += task.result;
          }
        };
    return new Runner.Job(() -> total[0] = 0, run, () -> total[0]);
  }

  static Runner.Job start(String workload, int size, int threads) {
    pool = new ForkJoinPool(threads);
    return switch (workload) {
      case "fib", "fib-join" -> counting(1, () -> new Fib(size));
      case "tree", "tree-tiny" -> {
        Kernels.Tree root = Kernels.Tree.grow(size, 1);
        yield counting(workload.equals("tree") ? 1 : 2000, () -> new Sum(root));
      }
      case "queens" -> counting(1, () -> new Place((1 << size) - 1, 0, 0, (1 << size) - 1));
      case "uts" -> counting(1, () -> new Search(Kernels.UtsNode.root(size), -1));
      case "sort" -> {
        Kernels.Sort all = Kernels.Sort.of(size);
        yield new Runner.Job(all::reset, () -> pool.invoke(adapt(() -> sort(all))), all::digest);
      }
      case "matmul" -> {
        Kernels.Product all = Kernels.Product.of(size);
        yield new Runner.Job(
            all::reset, () -> pool.invoke(adapt(() -> multiply(all))), all::digest);
      }
      default -> Submissions.job(workload, size, pool);
    };
  }

  public static void main(String[] args) {
    Runner.serve(args, Peer::start);
  }
}
