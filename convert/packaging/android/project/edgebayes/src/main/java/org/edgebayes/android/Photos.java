package org.edgebayes.android;

import android.graphics.Bitmap;
import android.graphics.BitmapFactory;
import android.media.ExifInterface;
import java.io.File;
import java.io.IOException;
import org.edgebayes.Photo;

/** From Android's pictures to a {@link Photo}. */
public final class Photos {
    private Photos() {}

    /** Returns the photo in an upright bitmap, which must not be a hardware one. */
    public static Photo of(Bitmap bitmap) {
        int width = bitmap.getWidth();
        int height = bitmap.getHeight();
        int[] argb = new int[width * height];
        bitmap.getPixels(argb, 0, width, 0, 0, width, height);
        return new Photo(argb, width, height);
    }

    /** Reads a photo upright, and reduced as far as a model of this size allows. */
    public static Photo read(File file, int size) throws IOException {
        BitmapFactory.Options options = new BitmapFactory.Options();
        options.inJustDecodeBounds = true;
        BitmapFactory.decodeFile(file.getPath(), options);
        options.inJustDecodeBounds = false;
        options.inSampleSize = Photo.decodingStep(options.outWidth, options.outHeight, size);
        Bitmap bitmap = BitmapFactory.decodeFile(file.getPath(), options);
        if (bitmap == null) {
            throw new IOException(file + " is not a photo that can be read");
        }
        return of(bitmap).upright(new ExifInterface(file.getPath()).getAttributeInt(ExifInterface.TAG_ORIENTATION, 1));
    }
}
