// Splits its CPU time among three methods, and prints the nanoseconds that each took.
using System;
using System.Collections.Generic;
using System.IO;
using System.IO.Compression;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static class Split
{
    const int ThreadClock = 3;
    static readonly byte[] Text = new byte[3_000_000];
    static long sink;

    [DllImport("libc")]
    static extern int clock_gettime(int clock, long[] time);

    static long ThreadTime()
    {
        var time = new long[2];
        clock_gettime(ThreadClock, time);
        return time[0] * 1_000_000_000 + time[1];
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Light()
    {
        for (int i = 0; i < 1_500_000; i++) sink = sink * 6364136223846793005 + i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Natively()
    {
        using var deflater = new DeflateStream(Stream.Null, CompressionLevel.Optimal);
        deflater.Write(Text);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Heavy()
    {
        var counts = new Dictionary<string, int>();
        for (int i = 0; i < 100_000; i++) counts["key" + i % 1000] = i;
        sink += counts.Count;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Run(long nanoseconds)
    {
        Action[] parts = { Light, Natively, Heavy };
        var taken = new long[parts.Length];
        while (taken[0] + taken[1] + taken[2] < nanoseconds)
        {
            for (int i = 0; i < parts.Length; i++)
            {
                long start = ThreadTime();
                parts[i]();
                taken[i] += ThreadTime() - start;
            }
        }
        for (int i = 0; i < parts.Length; i++) Console.WriteLine($"{parts[i].Method.Name} {taken[i]}");
    }

    static void Main() => Run(2_000_000_000);
}
