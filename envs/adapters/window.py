"""The window of `render_mode="human"`."""

from typing import Any

from PIL.Image import Image

from gridarena.errors import InputError


class Window:
    """Opens on its first picture. A copy or a pickle of it starts closed."""

    def __init__(self, title: str, fps: int) -> None:
        self._title, self._fps = title, fps
        self._clock: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Window, (self._title, self._fps)

    def show(self, picture: Image) -> None:
        try:
            import pygame
        except ImportError:
            raise InputError("render_mode='human' needs pygame: install gridarena's 'window' extra") from None
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != picture.size:
            pygame.display.init()
            pygame.display.set_caption(self._title)
            screen = pygame.display.set_mode(picture.size)
        self._clock = self._clock or pygame.time.Clock()
        pygame.event.pump()
        screen.blit(pygame.image.frombytes(picture.tobytes(), picture.size, "RGB"), (0, 0))
        pygame.display.flip()
        self._clock.tick(self._fps)

    def close(self) -> None:
        if self._clock is not None:
            import pygame

            pygame.display.quit()
            self._clock = None
