"""From a failing cell to its cause: explain, reduce, fix and bisect. Every answer comes from running something."""
