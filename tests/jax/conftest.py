import jax
import jax.experimental

jax.config.update("jax_num_cpu_devices", 4)

if not hasattr(jax, "enable_x64"):  # as in Colab's JAX 0.7
    jax.enable_x64 = jax.experimental.enable_x64
