/* SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * An ordinary program for the samples to probe: it calls serve with 1, 2, ... 100.
 */
static volatile unsigned total;

__attribute__((noinline)) void serve(unsigned n)
{
	total += n;
}

int main(void)
{
	for (unsigned n = 1; n <= 100; n++)
		serve(n);
	return 0;
}
