/** Spends its time in one compiled method. */
public class Hot {
    static long spin(long value) {
        for (int turn = 0; turn < 10_000; turn++) value = value * 31 + turn;
        return value;
    }

    public static void main(String[] arguments) {
        long value = 0;
        for (int call = 0; call < 20_000; call++) value = spin(value);
        System.out.println(value);
    }
}
