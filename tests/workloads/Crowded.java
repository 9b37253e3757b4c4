/** Spends its time in a compiled method that has a use for every register. */
public class Crowded {
    static long spin(long a) {
        long b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5, g = a + 6, h = a + 7;
        long i = a + 8, j = a + 9, k = a + 10, l = a + 11, m = a + 12, n = a + 13;
        for (int turn = 0; turn < 10_000; turn++) {
            a += b ^ turn; b += c; c ^= d; d += e; e ^= f; f += g; g ^= h;
            h += i; i ^= j; j += k; k ^= l; l += m; m ^= n; n += a;
        }
        return a + b + c + d + e + f + g + h + i + j + k + l + m + n;
    }

    public static void main(String[] arguments) {
        long value = 0;
        for (int call = 0; call < 20_000; call++) value = spin(value);
        System.out.println(value);
    }
}
