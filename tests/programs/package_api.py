"""Checks the package from inside any interpreter. It writes in the current folder."""

# ruff: noqa: PT009, PT027

import errno
import inspect
import io
import os
import sys
import threading
import traceback
import unittest
import warnings

import stackweave

# Only the samples that are asked for, so that a file's content is known exactly.
STILL = {"paused": True, "native": False}


def mark():
    """Adds a sample, and returns the stack that it should have."""
    return stackweave.sample() or [
        (name, line) for file, line, name, _ in traceback.extract_stack() if not is_own(file)
    ]


def is_own(file):
    return os.path.dirname(stackweave.__file__) in file


def bare(frame):
    return frame.name.rpartition(".")[2]


def marks(path):
    """For each sample, the function that called `mark`."""
    return [bare(s.stack[-2]) for s in stackweave.read(path).samples for _ in range(s.count)]


def spin():
    for _ in range(300000):
        pass


class Case(unittest.TestCase):
    def setUp(self):
        self.path = self.id() + ".weave"
        catcher = warnings.catch_warnings(record=True)
        self.warnings = catcher.__enter__()
        self.addCleanup(catcher.__exit__, None, None, None)
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", stackweave.ProfileWarning)

    def tearDown(self):
        self.assertFalse(stackweave.is_recording())
        self.assertEqual([str(each.message) for each in self.warnings], [])


class Blocks(Case):
    def test_a_stack_is_the_tracebacks_without_our_frames(self):
        @stackweave.profile(self.path, paused=True)
        def decorated():
            return mark()

        expected = decorated()
        (sample,) = stackweave.read(self.path).samples
        found = [(bare(f), f.line) for f in sample.stack if f.kind == "python"]
        # Before 3.8, a line that goes on has the number of its last part.
        self.assertEqual(found[:-1], expected[:-1])
        self.assertEqual((sample.stack[-1].name, sample.stack[-1].kind), ("mark", "python"))
        (whole,) = stackweave.read(self.path, internals=True).samples
        self.assertIn("wrapper", map(bare, whole.stack))

    def test_running_code_is_sampled_and_a_pause_is_not(self):
        def unseen():
            spin()

        def seen():
            spin()

        names = []
        while "seen" not in names:
            stackweave.start(self.path, **STILL)
            unseen()
            stackweave.resume()
            seen()
            stackweave.pause()
            unseen()
            stackweave.stop()
            names = list(map(bare, stackweave.read(self.path).functions))
            self.assertNotIn("unseen", names)

    def test_an_exception_passes_and_the_file_is_written(self):
        with self.assertRaises(KeyError), stackweave.profile(self.path, **STILL):
            mark()
            raise KeyError
        self.assertEqual(len(marks(self.path)), 1)

    def test_a_failure_to_write_gives_way_to_the_programs_exception(self):
        with self.assertRaises(stackweave.Error), stackweave.profile("/dev/full", format="weave"):
            pass
        with self.assertRaises(KeyError), stackweave.profile("/dev/full", format="weave"):
            raise KeyError
        self.assertIn("No space left", str(self.warnings.pop().message))

    def test_an_inner_profile_warns_and_leaves_the_outer_whole(self):
        with stackweave.profile(self.path, **STILL):
            with stackweave.profile("inner.svg"):
                mark()
            with self.assertRaises(stackweave.Error) as caught:
                stackweave.start("inner.svg")
            mark()
        self.assertEqual(caught.exception.errno, errno.EALREADY)
        warning = self.warnings.pop()
        self.assertIn("inner.svg is not written", str(warning.message))
        self.assertIn("package_api.py", warning.filename)
        self.assertEqual(len(marks(self.path)), 2)
        self.assertFalse(os.path.exists("inner.svg"))

    def test_a_file_that_another_process_is_writing_fails_no_block(self):
        open(self.path + ".weave", "w").close()
        with stackweave.profile(self.path):
            self.assertFalse(stackweave.is_recording())
        self.assertIn("another run", str(self.warnings.pop().message))

    @unittest.skipIf(
        "libasan" in os.environ.get("LD_PRELOAD", ""),
        "a child can inherit a held lock of ASan's allocator",
    )
    def test_a_forked_child_leaves_its_parents_file_alone_and_can_record(self):
        def in_child():
            mark()

        def in_parent():
            mark()

        manager = stackweave.profile(self.path, **STILL)
        with manager:
            pid = os.fork()
            manager(int.__neg__)(1)
            if pid:
                self.assertEqual(os.waitpid(pid, 0)[1], 0)
                self.assertFalse(os.path.exists(self.path))
                in_parent()
        if not pid:
            try:
                in_child()
                stackweave.stop()
                with stackweave.profile("child.weave", **STILL):
                    in_child()
                os._exit(len(self.warnings))
            finally:
                os._exit(1)
        self.assertEqual((marks(self.path), marks("child.weave")), (["in_parent"], ["in_child"]))

    def test_the_output_stays_where_it_was_named(self):
        os.mkdir("elsewhere")
        with stackweave.profile(self.path, **STILL):
            os.chdir("elsewhere")
        os.chdir("..")
        self.assertEqual((stackweave.read(self.path).total, os.listdir("elsewhere")), (0, []))

    def test_an_open_file_is_written_and_read(self):
        with open("open", "w+b") as file:
            with stackweave.profile(file, format="raw", **STILL):
                mark()
            file.seek(0)
            self.assertEqual(stackweave.read(io.BytesIO(file.read())).functions[0].name, "mark")

    def test_wrong_calls_say_why(self):
        for kind, text, output, options in [
            (stackweave.Error, "from html (.html)", "out.prof", {}),
            (stackweave.Error, "No such file", "missing/out.svg", {}),
            (stackweave.Error, "cpu", "out.svg", {"mode": "fast"}),
            (TypeError, "no option 'hz'", "out.svg", {"hz": 5}),
            (TypeError, "name the output", mark, {}),
            (TypeError, "expected a path", None, {}),
            (ValueError, "null", "out\0.svg", {}),
            (ValueError, "descriptor", io.BytesIO(), {}),
            (ValueError, "mode", "out.svg", {"mode": "bad"}),
            (ValueError, "rate must be", "out.svg", {"rate": 0}),
            (ValueError, "rate must be", "out.svg", {"rate": 2**32 + 5}),
        ]:
            with self.assertRaises(kind) as caught:
                stackweave.start(output, **options)
            self.assertIn(text, str(caught.exception))
        for call in (stackweave.stop, stackweave.pause, stackweave.resume, stackweave.sample):
            with self.assertRaises(stackweave.Error) as caught:
                call()
            self.assertEqual(caught.exception.errno, errno.ESRCH)

    def test_a_missing_file_is_named_as_it_was_given(self):
        with self.assertRaises(EnvironmentError) as caught:
            stackweave.read("missing.weave")
        self.assertEqual(caught.exception.filename, "missing.weave")


class Decorators(Case):
    def test_a_wrong_format_or_mode_fails_before_the_first_call(self):
        for text, output, mode in [("cannot tell", "out.page", None), ("cpu", "out.svg", "fast")]:
            with self.assertRaises(stackweave.Error) as caught:
                stackweave.profile(output, mode=mode)
            self.assertIn(text, str(caught.exception))

    def test_recursion_and_threads_share_one_recording(self):
        @stackweave.profile(self.path, **STILL)
        def descend(depth):
            """Its text."""
            if depth == 2:
                thread = threading.Thread(target=descend, args=(0,))
                thread.start()
                thread.join()
            below = depth and descend(depth - 1)
            mark()
            return below + 1

        self.assertEqual((descend(2), descend.__doc__), (3, "Its text."))
        recording = stackweave.read(self.path)
        self.assertEqual(sorted(t.total for t in recording.threads if t.total), [1, 3])
        self.assertEqual([f.total for f in recording.functions if bare(f) == "descend"], [4])

    def test_a_generator_is_recorded_from_its_first_step_to_its_last(self):
        @stackweave.profile(self.path, **STILL)
        def echo():
            try:
                yield (yield 1)
            except KeyError:
                mark()
                yield "caught"

        self.assertTrue(inspect.isgeneratorfunction(echo))
        generator = echo()
        self.assertFalse(stackweave.is_recording())
        steps = next(generator), generator.send(2), generator.throw(KeyError), list(generator)
        self.assertEqual(steps, (1, 2, "caught", []))
        self.assertEqual(marks(self.path), ["echo"])
        abandoned = echo()
        next(abandoned)
        abandoned.close()
        self.assertEqual(marks(self.path), [])

    @unittest.skipIf(sys.version_info < (3, 6), "needs async generators")
    def test_coroutines_stay_coroutines(self):
        import package_async

        manager = stackweave.profile(self.path, **STILL)
        function, generator = package_async.decorated(manager, mark)
        self.assertTrue(inspect.iscoroutinefunction(function))
        self.assertTrue(inspect.isasyncgenfunction(generator))
        self.assertEqual(package_async.finish(function(1)), 2)
        self.assertEqual(marks(self.path), ["function"])
        self.assertEqual(package_async.finish(package_async.drive(generator())), [1, 2, "caught"])
        self.assertEqual(marks(self.path), ["generator"])


unittest.main()
