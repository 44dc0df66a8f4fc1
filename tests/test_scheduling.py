import threading

from imgpca.support.scheduling import Job, within_memory
from imgpca.support.threads import limit_threads, thread_count


def test_jobs_run_side_by_side_within_their_room_and_come_back_in_order():
    weights = [3, 3, 3, 30, 4, 4, 4, 1]
    running, loads = [], []
    first_three = threading.Barrier(3, timeout=60)

    def job(number):
        def run():
            running.append(weights[number])
            loads.append(list(running))
            if number < 3:
                first_three.wait()
            running.remove(weights[number])
            return number, thread_count()

        return Job(weights[number], run)

    with limit_threads(4):
        numbers, cores = zip(*within_memory(map(job, range(8)), 8, room=10), strict=True)
    assert numbers == tuple(range(8))
    assert all(sum(load) <= 10 or len(load) == 1 for load in loads)
    assert cores[:4] == (1, 1, 1, 4)
