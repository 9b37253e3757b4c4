"""Asks a data set the three questions of the SQL files beside it, on Spark, and prints JSON.

    spark-submit spark_job.py profiles --old 1.4 --new 1.5 --service api
"""

import argparse
import json

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as sql

ROWS = 20


def read_profile(spark: SparkSession, folder: str) -> DataFrame:
    """Each stack's time on a CPU in each recording."""
    samples, stacks, recordings = (
        spark.read.parquet(f"{folder}/{table}") for table in ["samples", "stacks", "recordings"]
    )
    is_waiting = sql.col("event").isin("offcpu-time", "runnable-time")
    # Samples are added up before the join, which so has a row for each stack.
    sums = (
        samples.where((sql.col("unit") == "nanoseconds") & ~is_waiting)
        .groupBy("recording_id", "stack_id")
        .agg(sql.sum("period").alias("nanoseconds"))
    )
    # A folder that was copied from an agent twice has small recordings beside their merged one.
    whole = recordings.join(sums, "recording_id", "left_semi")
    replaced = whole.select(sql.explode("replaces").alias("recording_id"))
    recordings = recordings.join(replaced, "recording_id", "left_anti")
    unknown = sql.lit("[unknown]")
    names = sql.transform("frames", lambda frame: sql.coalesce(frame.function, unknown))
    return (
        sums.join(stacks, ["recording_id", "stack_id"])
        .join(recordings, "recording_id")
        .select(
            "host",
            sql.col("labels")["service"].alias("service"),
            sql.col("labels")["version"].alias("version"),
            names.alias("functions"),
            names[0].alias("function"),
            "nanoseconds",
        )
    )


def top(profile: DataFrame) -> DataFrame:
    """The functions with the most time of their own, and how many hosts ran each."""
    sums = profile.groupBy("function").agg(
        sql.sum("nanoseconds").alias("nanoseconds"), sql.countDistinct("host").alias("hosts")
    )
    return sums.orderBy(sql.desc("nanoseconds"), "function").limit(ROWS)


def regressions(profile: DataFrame, old: str, new: str) -> DataFrame:
    """The functions whose share of the time grew most from one version to the other."""
    sums = (
        profile.where(sql.col("version").isin(old, new))
        .groupBy("version", "function")
        .agg(sql.sum("nanoseconds").alias("nanoseconds"))
    )
    total = sql.sum("nanoseconds").over(Window.partitionBy("version"))
    percent = 100 * sql.col("nanoseconds") / total
    signed = sql.when(sql.col("version") == new, percent).otherwise(-percent)
    changes = sums.withColumn("change", signed).groupBy("function")
    points = changes.agg(sql.round(sql.sum("change"), 2).alias("points"))
    return points.orderBy(sql.desc("points"), "function").limit(ROWS)


def flame_graph(profile: DataFrame, service: str) -> DataFrame:
    """One service's folded stacks, outermost frame first."""
    stack = sql.array_join(sql.reverse("functions"), ";").alias("stack")
    stacks = profile.where(sql.col("service") == service).groupBy(stack)
    return stacks.agg(sql.sum("nanoseconds").alias("nanoseconds")).orderBy("stack")


def main() -> None:
    parser = argparse.ArgumentParser(description="Asks a perf-cli data set three questions.")
    parser.add_argument("folder", help="the data set, as a path or a URL that Spark reads")
    for flag in ["--old", "--new", "--service"]:
        parser.add_argument(flag, required=True)
    parser.add_argument("--stacks", help="a new folder for the service's stacks, for flamegraph -i")
    arguments = parser.parse_args()

    spark = SparkSession.builder.appName("perf-cli fleet").getOrCreate()
    profile = read_profile(spark, arguments.folder).cache()
    answers = {
        "top": top(profile),
        "regressions": regressions(profile, arguments.old, arguments.new),
        "flame_graph": flame_graph(profile, arguments.service),
    }
    if arguments.stacks:
        answers["flame_graph"].write.parquet(arguments.stacks, compression="zstd")
    print(json.dumps({name: answer.collect() for name, answer in answers.items()}))


if __name__ == "__main__":
    main()
