"""Tests of the helper and its fake host. They are here so that no new project inherits them."""

import unittest

import gaugebox
from gaugebox import Call, Empty, Report
from gaugebox.testing import FakeHost


def keep_scheduled_ticks(config: Empty, state: Empty, report: Report, call: Call) -> None:
    if call.scheduled:
        gaugebox.keep_next_tick()


Source = gaugebox.plugin("ticks", "1", "", keep_scheduled_ticks, Empty, Empty)


class WatchTest(unittest.TestCase):
    def test_the_fake_gives_removed_directories_once_and_not_during_a_fault(self) -> None:
        host = FakeHost()
        host.add_removed_directory("/a", {"/jobs{}/peak": "7"}, removed_at=5)
        host.fail("/jobs")
        with self.assertRaisesRegex(PermissionError, "/jobs: not granted"):
            gaugebox.watch_directories("/jobs")

        host.faults.clear()
        [removed] = gaugebox.watch_directories("/jobs", directories=["/a"])
        self.assertEqual((removed.path, removed.appeared_at, removed.removed_at), ("/a", None, 5))
        [reading] = removed.readings
        self.assertEqual((reading.file, reading.bytes, reading.read_at), ("/jobs{}/peak", b"7", 5))
        self.assertEqual(gaugebox.watch_directories("/jobs"), [])

    def test_a_lone_path_is_not_taken_for_a_list(self) -> None:
        with self.assertRaisesRegex(TypeError, "files must be a list of paths"):
            gaugebox.watch_directories("/jobs", files="/jobs{}/peak")


class BatchTest(unittest.TestCase):
    def test_each_file_has_its_own_result(self) -> None:
        host = FakeHost()
        for path, content in {"/a/x": "1", "/b/x": "22", "/b/y": "3"}.items():
            host.write(path, content)
        [first, missing], rest = gaugebox.read_in_directories(["/a", "/b"], ["{}/x", "{}/y"])
        self.assertEqual((first, rest), (b"1", [b"22", b"3"]))
        self.assertEqual(repr(missing), "FileNotFoundError('/a/y: not found')")

    def test_each_disk_has_its_own_result(self) -> None:
        host = FakeHost()
        host.disks["/data"] = gaugebox.host.DiskUsage(9, 5, 4, 3, 2)
        host.fail("/hung", gaugebox.host.IoError_TimedOut())
        hung, data = gaugebox.get_disk_usages(["/hung", "/data"])
        self.assertEqual(repr(hung), "TimeoutError('/hung: no answer in time')")
        self.assertEqual(data, host.disks["/data"])

    def test_directories_change_with_a_new_entry_or_instance_or_if_missing(self) -> None:
        def ask_twice() -> list[bool]:
            return [gaugebox.directories_changed(["/jobs"]) for _ in range(2)]

        host = FakeHost()
        self.assertEqual(ask_twice(), [True, True])
        for path in ["/jobs/a", "/jobs/b"]:
            host.write(path, "")
            self.assertEqual(ask_twice(), [True, False])
        host.start(Source)
        self.assertEqual(ask_twice(), [True, False])


class ScheduleTest(unittest.TestCase):
    def test_the_fake_tells_whether_the_last_collection_kept_the_tick(self) -> None:
        host = FakeHost()
        instance = host.start(Source)
        for scheduled in [True, False]:
            instance.collect(scheduled)
            self.assertEqual(host.kept_next_tick, scheduled)
