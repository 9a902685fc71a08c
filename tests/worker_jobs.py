"""Jobs for the tests of `engine.workers`. A fresh process must be able to import them by name."""

import multiprocessing
import os
import time

from engine.errors import InputError
from engine.workers import map_in_workers


def obey(order):
    if order == "crash":
        os._exit(9)
    if order == "dawdle":
        time.sleep(0.5)
    if order == "hang":
        time.sleep(600)
    if order == "refuse":
        raise InputError("refused")
    return order


def obey_as_child(parent, order):
    parent.send(os.getpid())
    return obey(order)


def echo(parent):
    while True:
        parent.send(parent.receive())


def count_for_ever(parent):
    while True:
        parent.progress("counting", 1, 2)
        time.sleep(0.01)


def niceness_and_a_pool(parent):
    return os.nice(0), list(map_in_workers(obey, [1, 2], 1))


def outlive_parent(parent):
    parent.send("ready")
    multiprocessing.parent_process().join()
    time.sleep(0.2)
