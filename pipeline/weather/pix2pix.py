"""Pix2Pix's two networks: a U-Net generator, and a PatchGAN."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.landing.layers import Block, as_pixels, plain_cnn

BLOCK_PX, CELL_PX = 4, 16
WIDTHS = (32, 48, 64, 96)
CLUE_CHANNELS, CLUE_PX = 8, 12
DETAIL_FLOOR = 0.004
# A frame passes unchanged up to even odds of weather, and is fully cleared from these log-odds.
SURE_LOG_ODDS = 2.0


class Change(NamedTuple):
    """A gain and an offset for each block of a picture, and brightness for each pixel."""

    gain: Tensor
    offset: Tensor
    fine: Tensor

    def applied(self, images: Tensor, share: Tensor | float = 1) -> Tensor:
        coarse = share * torch.cat([self.gain - 1, self.offset], 1)
        smooth = _enlarged(coarse.contiguous(memory_format=torch.channels_last), images)
        fine = F.pixel_shuffle(share * self.fine, BLOCK_PX)
        return torch.addcmul(smooth[:, 1:] + fine, images, smooth[:, :1] + 1)


def as_clue(noise: Tensor) -> Tensor:
    """A noise prediction of either backbone, in the one shape that the generator takes."""
    pooled = F.adaptive_avg_pool2d(noise.float(), CLUE_PX)
    return F.pad(pooled, (0, 0, 0, 0, 0, CLUE_CHANNELS - pooled.shape[1]))


def _enlarged(maps: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(maps, like.shape[2:], mode="bilinear")


def _around(maps: Tensor) -> Tensor:
    """The mean over each block's neighbourhood."""
    quartered = F.avg_pool2d(maps, 4)
    return _enlarged(F.avg_pool2d(quartered, 3, 1, 1, count_include_pad=False), maps)


class UNet(nn.Module):
    """From each place's description to its change, and the log-odds of weather."""

    def __init__(self, inputs: int, outputs: int):
        super().__init__()
        first, last = WIDTHS[0], WIDTHS[-1]
        self.stem = Block(inputs, first, 1)
        self.down = nn.ModuleList(
            nn.Sequential(Block(narrow, wide, 2), Block(wide, wide, 1))
            for narrow, wide in pairwise(WIDTHS)
        )
        self.clue = nn.Conv2d(CLUE_CHANNELS, last, 1, bias=False)
        self.whole = nn.Sequential(nn.Linear(2 * last, last), nn.ReLU(), nn.Linear(last, last + 1))
        self.middle = nn.ModuleList(Block(last, last, 1, dilation) for dilation in (2, 4))
        self.narrow = nn.ModuleList(nn.Conv2d(wide, narrow, 1) for narrow, wide in pairwise(WIDTHS))
        self.up = nn.ModuleList(Block(width, width, 1) for width in WIDTHS[:-1])
        self.head = nn.Conv2d(first, outputs, 3, padding=1)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, blocks: Tensor, clue: Tensor | None) -> tuple[Tensor, Tensor]:
        levels = [self.stem(blocks)]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        x = levels.pop()
        whole = self.whole(torch.cat([x.mean((2, 3)), x.amax((2, 3)) / 4], 1))
        x = x + whole[:, 1:, None, None]
        if clue is not None:
            x = x + self.clue(_enlarged(clue, x))
        for block in self.middle:
            x = x + block(x)
        for narrow, block in zip(self.narrow[::-1], self.up[::-1], strict=True):
            skipped = levels.pop()
            x = block(skipped + _enlarged(narrow(x), skipped))
        return self.head(x), whole[:, 0]


class Outline(nn.Module):
    """The cleared picture's colours, one for each cell: a sky, a horizon, and no tint of the air.

    That takes a look at the whole frame and many examples, which are cheap at this size.
    """

    def __init__(self) -> None:
        super().__init__()
        self.unet = UNet(12, 4)

    def forward(self, cells: Tensor) -> Tensor:
        with torch.autocast(cells.device.type, enabled=False):
            usual = cells.mean((2, 3), keepdim=True)
            detail = cells - F.avg_pool2d(cells, 3, 1, 1, count_include_pad=False)
            tint = cells - cells.mean(1, keepdim=True)
            inputs = torch.cat(
                [4 * cells - 2, 8 * (cells - usual), 16 * tint, (60 * detail).tanh()], 1
            )
        shift, gain = self.unet(inputs, None)[0].float().split([3, 1], 1)
        return cells + shift / 4 + gain * detail


class Generator(nn.Module):
    """Pix2Pix's U-Net paints a new picture. This one works on blocks of pixels and changes the old
    one, which is quick, and moves no edge. Sides must be multiples of 32.
    """

    def __init__(self) -> None:
        super().__init__()
        self.outline, self.unet = Outline(), UNet(BLOCK_PX**2 + 11, BLOCK_PX**2 + 8)
        # One pass over the picture gives each block's grey pixels, and then its mean colour.
        greys = torch.eye(BLOCK_PX**2).view(-1, 1, BLOCK_PX, BLOCK_PX).expand(-1, 3, -1, -1) / 3
        colours = torch.eye(3).view(3, 3, 1, 1).expand(-1, -1, BLOCK_PX, BLOCK_PX) / BLOCK_PX**2
        self.blocking = nn.Buffer(torch.cat([greys, colours]), persistent=False)

    def change(self, images: Tensor, clue: Tensor | None = None) -> tuple[Change, Tensor]:
        """With the log-odds that there is weather. No clue is the same as one of zeros."""
        # Fog leaves a few grey levels of detail, which 16 bits would round away.
        with torch.autocast(images.device.type, enabled=False):
            blocks, colour = F.conv2d(images, self.blocking, stride=BLOCK_PX).split(
                [BLOCK_PX**2, 3], 1
            )
        cells = F.avg_pool2d(colour, CELL_PX // BLOCK_PX)
        before, outline = (_enlarged(each, colour) for each in (cells, self.outline(cells)))
        with torch.autocast(images.device.type, enabled=False):
            usual = _around(colour)
            detail = (blocks - usual.mean(1, keepdim=True)).contiguous(
                memory_format=torch.channels_last
            )
            strength = _around(detail.abs().mean(1, keepdim=True)) + DETAIL_FLOOR
            brightness = colour.mean(1, keepdim=True)
            inputs = [
                detail / strength,
                (colour - usual) / strength,
                4 * usual - 2,
                4 * (outline - before),
                strength.log() + 4,
                8 * (brightness - brightness.mean((2, 3), keepdim=True)),
            ]
        described = torch.cat(inputs, 1).contiguous(memory_format=torch.channels_last)
        outputs, log_odds = self.unet(described, clue)
        with torch.autocast(images.device.type, enabled=False):
            fine, shift, logs = outputs.float().split([BLOCK_PX**2, 3, 5], 1)
            pixel_gain, block_gain, fine_gain = logs[:, :3].clamp(max=4).exp().split(1, 1)
            base = outline + shift / 4 + block_gain * (colour - before)
            fine = fine_gain * strength * fine
            # The last two channels let grey detail grow more than the noisier colour does.
            fine = fine + logs[:, 3:].mean(1, keepdim=True) * pixel_gain * (blocks - brightness)
            return Change(pixel_gain, base - pixel_gain * colour, fine), log_odds.float()

    def translate(self, images: Tensor, clue: Tensor | None = None) -> Tensor:
        return self.change(images, clue)[0].applied(images)

    def forward(self, images: Tensor) -> Tensor:
        """On board: cleared bytes (n, height, width, 3), the very same if there is no weather."""
        change, log_odds = self.change(images)
        share = (log_odds / SURE_LOG_ODDS).clamp(0, 1).view(-1, 1, 1, 1)
        return as_pixels(change.applied(images, share))


class PatchGan(nn.Module):
    """A verdict on each patch of about 70 px, with the least-squares loss."""

    def __init__(self, channels: int):
        super().__init__()
        self.layers = nn.Sequential(
            plain_cnn([(24, 2), (32, 2), (64, 2), (64, 1), (64, 1)], channels), nn.Conv2d(64, 1, 3)
        )

    def losses(self, true: Tensor, made: Tensor) -> tuple[Tensor, Tensor]:
        """The generator's, which reaches no weight here; and its own, which reaches only those."""
        frozen = {name: weight.detach() for name, weight in self.layers.named_parameters()}
        # One batch, or BatchNorm would tell the two apart by itself.
        both = torch.cat([true, made]).contiguous(memory_format=torch.channels_last)
        fooled = torch.func.functional_call(self.layers, frozen, both)[len(true) :].float()
        on_true, on_made = self.layers(both.detach()).float().chunk(2)
        return (fooled - 1).square().mean(), ((on_true - 1).square() + on_made.square()).mean() / 2


def random_patches(*batches: Tensor, side_px: int = 96) -> list[Tensor]:
    """The same square of each. PatchGAN is local, so it need not see whole pictures."""
    top, left = (int(torch.randint(side - side_px + 1, ())) for side in batches[0].shape[2:])
    return [pictures[:, :, top : top + side_px, left : left + side_px] for pictures in batches]
