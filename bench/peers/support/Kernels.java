import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;

/** The data and serial steps of workloads/forkjoin/, with the same inputs and cut-offs. */
final class Kernels {
  static long scramble(long index) {
    long bits = (index + 1) * 0x9e3779b97f4a7c15L;
    return (bits ^ (bits >>> 32)) * 0x9e3779b97f4a7c15L >>> 32;
  }

  static long checksumAdd(long sum, long value) {
    return sum * 1000003 + value;
  }

  record Tree(Tree left, Tree right, long value) {
    static Tree grow(int levels, long first) {
      if (levels == 1) return new Tree(null, null, first);
      long half = 1L << (levels - 1);
      return new Tree(grow(levels - 1, first + 1), grow(levels - 1, first + half), first);
    }
  }

  record UtsNode(byte[] digest, int children) {
    private static final ThreadLocal<MessageDigest> SHA1 = ThreadLocal.withInitial(UtsNode::sha1);

    static UtsNode root(int children) {
      return new UtsNode(hash(new byte[16], 42), children);
    }

    UtsNode child(int index) {
      byte[] next = hash(digest, index);
      int draw = ByteBuffer.wrap(next).getInt(16) & Integer.MAX_VALUE;
      return new UtsNode(next, draw / 0x1p31 < 0.124875 ? 8 : 0);
    }

    private static byte[] hash(byte[] prefix, int number) {
      byte[] message = Arrays.copyOf(prefix, prefix.length + Integer.BYTES);
      ByteBuffer.wrap(message).putInt(prefix.length, number);
      return SHA1.get().digest(message);
    }

    private static MessageDigest sha1() {
      try {
        return MessageDigest.getInstance("SHA-1");
      } catch (NoSuchAlgorithmException missing) {
        throw new IllegalStateException(missing);
      }
    }
  }

  static final int SORT_CUT_OFF = 4096;

  /** Two sorted runs of {@code from}, and where in {@code to} they go. */
  record Merge(int[] from, int left, int leftEnd, int right, int rightEnd, int[] to, int out) {
    /** Finishes a small merge and returns null, or returns the halves of a large one. */
    Merge[] finishOrSplit() {
      if (leftEnd - left + rightEnd - right <= SORT_CUT_OFF) {
        finish();
        return null;
      }
      if (leftEnd - left < rightEnd - right) {
        return new Merge(from, right, rightEnd, left, leftEnd, to, out).finishOrSplit();
      }
      int leftCut = (left + leftEnd) / 2;
      int found = Arrays.binarySearch(from, right, rightEnd, from[leftCut]);
      int rightCut = found < 0 ? ~found : found;
      int outCut = out + leftCut - left + rightCut - right;
      return new Merge[] {
        new Merge(from, left, leftCut, right, rightCut, to, out),
        new Merge(from, leftCut, leftEnd, rightCut, rightEnd, to, outCut)
      };
    }

    void finish() {
      int i = left;
      int j = right;
      int next = out;
      while (i < leftEnd && j < rightEnd) {
        int a = from[i];
        int b = from[j];
        to[next++] = Math.min(a, b);
        int takesRight = (b - a) >>> 31; // keys are not negative
        i += 1 - takesRight;
        j += takesRight;
      }
      System.arraycopy(from, i, to, next, leftEnd - i);
      System.arraycopy(from, j, to, next, rightEnd - j);
    }
  }

  /** Sorts part of {@code keys} into {@code to}. One of {@code to} and {@code spare} is keys. */
  record Sort(int[] keys, int[] to, int[] spare, int begin, int end) {
    static Sort of(int count) {
      int[] keys = new int[count];
      return new Sort(keys, keys, new int[count], 0, count);
    }

    void reset() {
      Arrays.setAll(keys, index -> (int) scramble(index) & Integer.MAX_VALUE);
      Arrays.fill(spare, 0);
    }

    long digest() {
      return Arrays.stream(keys).asLongStream().reduce(0, Kernels::checksumAdd);
    }

    Sort low() {
      return new Sort(keys, spare, to, begin, (begin + end) / 2);
    }

    Sort high() {
      return new Sort(keys, spare, to, (begin + end) / 2, end);
    }

    Merge rest() {
      return new Merge(spare, begin, (begin + end) / 2, (begin + end) / 2, end, to, begin);
    }

    void finish() {
      if (end - begin > 16) {
        low().finish();
        high().finish();
        rest().finish();
        return;
      }
      for (int next = begin; next < end; next++) {
        int key = keys[next];
        int hole = next;
        for (; hole > begin && to[hole - 1] > key; hole--) to[hole] = to[hole - 1];
        to[hole] = key;
      }
    }
  }

  record Span(int begin, int end) {
    int length() {
      return end - begin;
    }

    Span half(int which) {
      return which == 0 ? new Span(begin, (begin + end) / 2) : new Span((begin + end) / 2, end);
    }
  }

  record Product(double[][] a, double[][] b, double[][] c, Span rows, Span columns, Span depth) {
    static Product of(int n) {
      double[][] inputs = new double[2 * n][n];
      for (int row = 0; row < 2 * n; row++) {
        long first = (long) row * n;
        Arrays.setAll(inputs[row], column -> scramble(first + column) % 16);
      }
      Span all = new Span(0, n);
      double[][] b = Arrays.copyOfRange(inputs, n, 2 * n);
      return new Product(inputs, b, new double[n][n], all, all, all);
    }

    void reset() {
      for (double[] row : c) Arrays.fill(row, 0);
    }

    boolean isSmall() {
      return rows.length() <= 64 && columns.length() <= 64 && depth.length() <= 64;
    }

    boolean halvesAreIndependent() {
      return Math.max(rows.length(), columns.length()) >= depth.length();
    }

    Product half(int which) {
      if (!halvesAreIndependent()) return new Product(a, b, c, rows, columns, depth.half(which));
      return rows.length() >= columns.length()
          ? new Product(a, b, c, rows.half(which), columns, depth)
          : new Product(a, b, c, rows, columns.half(which), depth);
    }

    void finish() {
      for (int row = rows.begin; row < rows.end; row++) {
        for (int k = depth.begin; k < depth.end; k++) {
          double[] to = c[row];
          double[] from = b[k];
          double factor = a[row][k];
          for (int i = columns.begin; i < columns.end; i++) to[i] += factor * from[i];
        }
      }
    }

    long digest() {
      long sum = 0;
      for (int row = 0; row < c.length; row++) {
        long rowSum = 0;
        for (double entry : c[row]) rowSum = checksumAdd(rowSum, (long) entry);
        sum += scramble(row) * rowSum;
      }
      return sum;
    }
  }
}
