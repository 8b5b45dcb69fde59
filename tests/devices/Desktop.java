import com.sun.jna.Memory;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import java.awt.image.BufferedImage;
import java.io.File;
import java.io.FileInputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Properties;
import javax.imageio.ImageIO;
import org.edgebayes.*;

/** Stands in for the Android adapter. Arguments: libLiteRt.so, assets, photo, orientation, seed, site, out. */
public final class Desktop {
    static NativeLibrary library;

    public static void main(String[] given) throws Exception {
        library = NativeLibrary.getInstance(given[0]);
        BufferedImage image = ImageIO.read(new File(given[2]));
        int width = image.getWidth();
        int height = image.getHeight();
        Photo photo = new Photo(image.getRGB(0, 0, width, height, null, 0, width), width, height);
        photo = photo.upright(Integer.parseInt(given[3]));
        int seed = Integer.parseInt(given[4]);
        String outlines = given[1] + "/segmentation";
        String types = given[1] + "/classification";
        try (Segmenter segmenter = new Segmenter(engine(outlines), manifest(outlines));
                Classifier classifier = new Classifier(engine(types), manifest(types))) {
            segmenter.predict(photo, seed + 1); // The buffers must serve a second call too.
            Segmentation outline = segmenter.predict(photo, seed);
            Classification type = classifier.predict(photo, given[5], seed);
            Files.write(Path.of(given[6], "pixels"), photo.square(segmenter.getSize()));
            Files.write(Path.of(given[6], "probability"), bytes(outline.probability()));
            Files.write(Path.of(given[6], "uncertainty"), bytes(outline.uncertainty()));
            Files.write(Path.of(given[6], "mask"), bytes(outline.mask()));
            Files.write(Path.of(given[6], "safety_mask"), bytes(outline.safetyMask()));
            for (Verdict verdict : new Verdict[] {outline, type}) {
                System.out.println(verdict.getConfidence() + "\n" + String.join("; ", verdict.getReasons()));
            }
            System.out.println(type.getLabel() + "\n" + String.join("; ", type.getLabelSet()));
            System.out.println(type.getProbabilities().size() + "\n" + type.getProbabilities().get(type.getLabel()));
            System.out.println(type.getMutualInformation());
        }
    }

    static Properties manifest(String stem) throws Exception {
        Properties manifest = new Properties();
        manifest.load(new FileInputStream(stem + ".properties"));
        return manifest;
    }

    static Engine engine(String stem) {
        Pointer environment = get("CreateEnvironment", 0, null);
        Pointer model = get("CreateModelFromFile", environment, stem + ".tflite");
        Pointer options = get("CreateOptions");
        call("SetOptionsHardwareAccelerators", options, 1); // The CPU.
        Pointer compiled = get("CreateCompiledModel", environment, model, options);
        Pointer signature = get("GetModelSignature", model, 0L);
        return new Engine() {
            @Override
            public void run(Map<String, ByteBuffer> inputs, Map<String, ByteBuffer> outputs) {
                Pointer[] in = buffers("Input", inputs);
                Pointer[] out = buffers("Output", outputs);
                for (int i = 0; i < in.length; i++) {
                    ByteBuffer given = inputs.get(name("Input", i));
                    locked(in[i], 1, given).put(given);
                    call("UnlockTensorBuffer", in[i]);
                }
                call("RunCompiledModel", compiled, 0L, (long) in.length, in, (long) out.length, out);
                for (int i = 0; i < out.length; i++) {
                    ByteBuffer wanted = outputs.get(name("Output", i));
                    wanted.put(locked(out[i], 0, wanted));
                    call("UnlockTensorBuffer", out[i]);
                }
            }

            @Override
            public void close() {
                library.getFunction("LiteRtDestroyCompiledModel").invokeVoid(new Object[] {compiled});
            }

            String name(String side, long place) {
                return get("GetSignature" + side + "Name", signature, place).getString(0);
            }

            ByteBuffer locked(Pointer buffer, int mode, ByteBuffer like) {
                PointerByReference address = new PointerByReference();
                call("LockTensorBuffer", buffer, address, mode);
                return address.getValue().getByteBuffer(0, like.capacity());
            }

            Pointer[] buffers(String side, Map<String, ByteBuffer> named) {
                Pointer[] buffers = new Pointer[named.size()];
                for (int i = 0; i < buffers.length; i++) {
                    Memory type = new Memory(256);
                    call("GetRankedTensorType", get("GetSignature" + side + "TensorByIndex", signature, (long) i), type);
                    Pointer needs = get("GetCompiledModel" + side + "BufferRequirements", compiled, 0L, (long) i);
                    buffers[i] = get("CreateManagedTensorBufferFromRequirements", environment, type, needs);
                }
                return buffers;
            }
        };
    }

    /** Calls a function whose last parameter receives its result. */
    static Pointer get(String function, Object... arguments) {
        PointerByReference result = new PointerByReference();
        Object[] all = Arrays.copyOf(arguments, arguments.length + 1);
        all[arguments.length] = result;
        call(function, all);
        return result.getValue();
    }

    static void call(String function, Object... arguments) {
        int status = library.getFunction("LiteRt" + function).invokeInt(arguments);
        if (status != 0) {
            throw new IllegalStateException(function + " gave status " + status);
        }
    }

    static byte[] bytes(float[] values) {
        ByteBuffer buffer = ByteBuffer.allocate(4 * values.length);
        buffer.asFloatBuffer().put(values);
        return buffer.array();
    }

    static byte[] bytes(boolean[] mask) {
        byte[] bytes = new byte[mask.length];
        for (int at = 0; at < mask.length; at++) {
            bytes[at] = (byte) (mask[at] ? 1 : 0);
        }
        return bytes;
    }
}
