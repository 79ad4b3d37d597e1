"""The live tests' scenes, played by the real programs."""

from live import test_scenes

globals().update({name: test for name, test in vars(test_scenes).items() if name[:5] == "test_"})
