import unittest

import plugin
from gaugebox.testing import FakeHost

LOG = "/var/log/app.log"
MATCHES = "logcount_matches_total"
SIZE = "logcount_file_size_bytes"


class PluginTest(unittest.TestCase):
    def setUp(self) -> None:
        self.host = FakeHost()
        self.source = self.host.start(plugin.Source, path=LOG)

    def test_counts_through_a_rotation(self) -> None:
        self.host.write(LOG, "ERROR one\nfine\nERROR tw")
        self.assertEqual(self.source.collect().value(MATCHES, path=LOG), 1)

        self.host.append(LOG, "o\n")
        self.assertEqual(self.source.collect().value(MATCHES), 2)

        self.host.rename(LOG, f"{LOG}.1")
        self.host.write(LOG, "ERROR three, in a log that is longer than the last\n")
        collected = self.source.collect()
        self.assertEqual(collected.value(MATCHES), 3)
        self.assertEqual(collected.value(SIZE), 51)

    def test_keeps_the_count_across_a_restart(self) -> None:
        self.host.write(LOG, "ERROR one\n")
        self.source.collect()

        self.host.write(LOG, "fine\n")
        restarted = self.host.start(plugin.Source, path=LOG)
        self.assertEqual(restarted.collect().value(MATCHES), 1)

    def test_warns_and_gives_no_zero_without_the_log(self) -> None:
        collected = self.source.collect()
        self.assertEqual(collected.warnings, [f"{LOG}: not found"])
        self.assertIsNone(collected.value(MATCHES))
        self.assertIsNone(collected.value(SIZE))
