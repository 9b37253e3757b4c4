#include <stdio.h>
struct inner { short low; char name[8]; };
struct job {
	int id;
	const char *tag;
	struct inner in;
	unsigned a : 3, b : 5;
	int grid[2][3];
	struct job *next;
	union { long wide; char narrow; };
};
int counter = 5;
__thread int mine;

static inline __attribute__((always_inline)) int twice(int k)
{
	counter += k;
	return k * 2;
}

__attribute__((noinline)) int serve(struct job *job, int n, char *text, double scale)
{
	int total = twice(n);

	/* No code here. */
	printf("%s %d %f\n", text, job->id + mine++, scale);
	total += twice(job->id);
	return total + puts("done");
}

int main(int argc, char **argv)
{
	const int seven = 7;
	struct job job = {41, "first", {-2, "inner"}, 5, 19, {{1, 2, 3}, {4, 5, 6}}, &job, {99}};
	serve(&job, argc + seven, argv[0], argc);
	return 0;
}
