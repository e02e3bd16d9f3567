"""Tests of the helper and its fake host. They are here so that no new project inherits them."""

import unittest

import gaugebox
from gaugebox.testing import FakeHost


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
