"""Lets stuck.py run code while this module is being imported."""

import sys

sys.modules["stuck_hook"].run()
