import random

import pytest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.request import (
    PLAIN_JOB,
    Memory,
    Request,
    parse_options,
)
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.submission import judge

from .sample_site import site


@pytest.mark.parametrize(
    "text",
    [
        "-p gpu,main -A Physics -t 1:30:00 -N 2 --mem 4G --gres gpu:a100:2",
        "-pgpu,main -Aphysics -t90 -N2-2 --mem=4096 --gpus-per-node=a100:2",
        "--partition=gpu,main --account=physics --time=0-1:30 --nodes=2 --mem=4gb --gres=gres/gpu:a100:2 -J 'a b' -H",
    ],
)
def test_each_spelling_gives_the_same_job(text):
    assert parse_options(text) == Request(
        ("gpu", "main"),
        "physics",
        minutes=90,
        min_nodes=2,
        max_nodes=2,
        memory=Memory(4096),
        gres_per_node=(("gpu:a100", 2),),
    )


def test_no_options_are_the_plain_job_and_a_colon_parts_components():
    assert parse_options(" ") == PLAIN_JOB
    assert parse_options("-n 2 : -n 3") == Request(tasks=2, components=(Request(tasks=3),))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("--partiton=gpu", "--partition"),
        ("--switches=1", "--switches=1 is not an option"),
        ("-Z", "-Z is not an option"),
        ("job.sh", "job.sh is not an option"),
        ("--time", "needs a value"),
        ("--time=soon", "Write a time"),
        ("--mem=lots", "500M"),
        ("--mem=1.5G", "whole amount"),
        ("-N 4-2", "2-4"),
        ("-n 0", "above 0"),
        ("--array=5-1", "1-100"),
        ("-w n[1-", "list of nodes"),
        ("--qos=a,b", "one QOS"),
        ("--mem=1G --mem-per-cpu=1G", "together with"),
        ("-J 'open", "quote"),
    ],
)
def test_a_mistake_is_named(text, words):
    with pytest.raises(ValueError, match=words):
        parse_options(text)


def test_any_text_gives_a_verdict_or_a_plain_error():
    dice, policy, judged = random.Random(1), site(main="MaxMemPerCPU=500", gpu="MaxMemPerNode=500"), 0
    names = "-N -n -c -t -p -C -G -L -a -w -x --gres --mem --mem-per-cpu --ntasks-per-node --mem-per-gpu --mincpus"
    pieces = [*"012:,-|&()[]*=", "gpu", "big", "n1", "G", "999999999", "é"]
    for _ in range(5000):
        options = (f"{dice.choice(names.split())} {''.join(dice.choices(pieces, k=dice.randint(1, 3)))}" for _ in "ab")
        try:
            job = parse_options(" ".join(options))
        except ValueError as error:
            assert str(error).endswith((".", "?"))
        else:
            judged += judge(policy, "ann", job).is_accepted in (True, False)
    assert judged > 30
