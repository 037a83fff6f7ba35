#include "plugin/files/formats/foreign.h"

#include <string.h>

#define AT(offset, signature) offset, signature, sizeof(signature) - 1, FALSE
#define BY_NAME 0, NULL, 0, FALSE
#define TEXT(signature) 0, signature, sizeof(signature) - 1, TRUE
#define TEXT_BY_NAME 0, NULL, 0, TRUE

#define DECODE "use filesrc ! decodebin in place of matrixfilesrc"
#define UNPACK "unpack it first"
#define MDTRAJ "convert it to PDB or XYZ, with MDTraj's mdconvert or MDAnalysis"
#define GEMMI "convert it to PDB, with gemmi convert or Open Babel"
#define BIO_FORMATS "convert it to OME-TIFF, with Bio-Formats' bfconvert or Fiji"
#define HYPERSPY "load it with HyperSpy or RosettaSciIO, and save its data with numpy.save"
#define NETPBM "convert it to PGM or PNG, with Netpbm or ImageMagick"
#define SAVE_CSV "save the table as CSV"

static const GstCudaMatrixForeignFormat foreign[] = {
    {"DCD", "dcd", AT(4, "CORD"), MDTRAJ},
    {"DCD", "dcd", AT(8, "CORD"), MDTRAJ},
    {"XTC", "xtc", AT(0, "\0\0\x07\xcb"), MDTRAJ},
    {"TRR", "trr", AT(0, "\0\0\x07\xc9"), MDTRAJ},
    {"GRO", "gro", TEXT_BY_NAME, MDTRAJ},
    {"LAMMPS dump", "lammpstrj", TEXT("ITEM: TIME"), MDTRAJ},
    {"Amber coordinate", "mdcrd inpcrd rst7", TEXT_BY_NAME, MDTRAJ},
    {"mmCIF", "cif mmcif", TEXT_BY_NAME, GEMMI},
    {"MOL2", "mol2", TEXT("@<TRIPOS>"), GEMMI},
    {"SDF", "sdf mol", TEXT_BY_NAME, GEMMI},
    {"PLY", "ply", TEXT("ply\n"), "save its points as XYZ or CSV, with Open3D or CloudCompare"},
    {"PCD", "pcd", TEXT("# .PCD"), "save its points as XYZ or CSV, with Open3D or CloudCompare"},
    {"LAS", "las laz", AT(0, "LASF"), "save its points as CSV, with PDAL or laspy"},

    {"DICOM", "dcm dicom", AT(128, "DICM"), "save pydicom's pixel_array with numpy.save"},
    {"NIfTI", "nii", AT(344, "n+1\0"), "save NiBabel's get_fdata() with numpy.save"},
    {"NRRD", "nrrd nhdr", TEXT("NRRD000"), "load it with pynrrd, and save it with numpy.save"},
    {"CZI", "czi", AT(0, "ZISRAWFILE"), BIO_FORMATS},
    {"ND2", "nd2", AT(0, "\xda\xce\xbe\x0a"), BIO_FORMATS},
    {"LIF", "lif", AT(0, "\x70\0\0\0"), BIO_FORMATS},
    {"Olympus", "oib oif oir vsi", AT(0, "OLYMPUSRAWFORMAT"), BIO_FORMATS},
    {"DM3", "dm3", AT(0, "\0\0\0\3"), HYPERSPY},
    {"DM4", "dm4", AT(0, "\0\0\0\4"), HYPERSPY},
    {"SER", "ser", AT(0, "II\x97\x01"), HYPERSPY},
    {"SER video", "ser", AT(0, "LUCAM-RECORDER"), "convert it to FITS or TIFF, with Siril"},
    {"SPE", "spe", BY_NAME, "load it with imageio or FabIO, and save it with numpy.save"},
    {"SMV", "smv", AT(0, "{\nHEADER_BYTES"), "convert it to EDF or TIFF, with fabio-convert"},
    {"Zarr", "zarr zarray zgroup zattrs", BY_NAME,
     "load it with zarr, and save it with h5py or numpy.save"},
    {"classic NetCDF", "", AT(0, "CDF\1"), "convert it to NetCDF-4, with nccopy -k nc4"},
    {"classic NetCDF", "", AT(0, "CDF\2"), "convert it to NetCDF-4, with nccopy -k nc4"},
    {"classic NetCDF", "", AT(0, "CDF\5"), "convert it to NetCDF-4, with nccopy -k nc4"},
    {"HDF4", "hdf h4 hdf4", AT(0, "\x0e\x03\x13\x01"), "convert it to HDF5, with h4toh5"},
    {"GRIB", "grib grb grib2 grb2", AT(0, "GRIB"), "convert it to TIFF, with gdal_translate"},
    {"OpenEXR", "exr", AT(0, "\x76\x2f\x31\x01"), "convert it to TIFF, with oiiotool"},

    {"PBM", "pbm", TEXT("P1\n"), NETPBM},
    {"PBM", "pbm", AT(0, "P4\n"), NETPBM},
    {"PAM", "pam", AT(0, "P7\n"), NETPBM},
    {"PFM", "pfm", AT(0, "Pf\n"), "load it with OpenCV or imageio, and save it with numpy.save"},
    {"ESRI grid", "", TEXT("ncols "), "convert it to TIFF, with gdal_translate"},
    {"Matrix Market", "mtx", TEXT("%%MatrixMarket"),
     "load it with scipy.io.mmread, and save it with numpy.save"},
    {"OME companion", "ome", TEXT_BY_NAME, "name one of the TIFF files that it describes"},
    {"ImageJ ROI", "roi", AT(0, "Iout"),
     "it is a region, not an image; give it to cudareduce as regions=NAME,roi=FILE"},
    {"MATLAB 4", "mat", BY_NAME, "save it again in MATLAB or Octave, with -v7"},

    {"JPEG", "jpg jpeg", AT(0, "\xff\xd8\xff"), DECODE},
    {"JPEG 2000", "jp2 j2k", AT(4, "jP  "), DECODE},
    {"GIF", "gif", AT(0, "GIF8"), NETPBM},
    {"BMP", "bmp", BY_NAME, NETPBM},
    {"WebP", "webp", AT(8, "WEBP"), DECODE},
    {"WebM or Matroska", "webm mkv", AT(0, "\x1a\x45\xdf\xa3"), DECODE},
    {"MP4 or QuickTime", "mp4 mov", AT(4, "ftyp"), DECODE},
    {"AVI", "avi", AT(8, "AVI "), DECODE},

    {"gzip", "gz", AT(0, "\x1f\x8b"), UNPACK},
    {"bzip2", "bz2", AT(4, "1AY&SY"), UNPACK},
    {"xz", "xz", AT(1, "7zXZ\0"), UNPACK},
    {"Zstandard", "zst", AT(0, "\x28\xb5\x2f\xfd"), UNPACK},
    {"tar", "tar", AT(257, "ustar"), UNPACK},
    {"zip", "zip", AT(0, "PK\3\4"),
     "unpack it; save a spreadsheet as CSV; ImageJ's ROI set goes in regions=NAME,roi=FILE"},
    {"spreadsheet", "xlsx xls ods", BY_NAME, SAVE_CSV},
    {"Parquet", "parquet", AT(0, "PAR1"), SAVE_CSV},
    {"PyTorch", "pt pth", BY_NAME, "save the tensor with numpy.save"},
    {"pickle", "pkl pickle", BY_NAME, "save the array with numpy.save"},
};

gboolean gst_cuda_matrix_has_extension(const gchar *path, const gchar *extensions) {
  const gchar *dot = strrchr(path, '.');
  for (const gchar *word = extensions; dot && *word; word += strspn(word, " ")) {
    gsize length = strcspn(word, " ");
    if (g_ascii_strncasecmp(dot + 1, word, length) == 0 && dot[1 + length] == '\0')
      return TRUE;
    word += length;
  }
  return FALSE;
}

const GstCudaMatrixForeignFormat *gst_cuda_matrix_foreign_by_extension(const gchar *path) {
  for (gsize i = 0; i < G_N_ELEMENTS(foreign); i++) {
    if (gst_cuda_matrix_has_extension(path, foreign[i].extensions))
      return &foreign[i];
  }
  return NULL;
}

/* The name counts first, since several formats are zip archives or share a short signature. */
const GstCudaMatrixForeignFormat *gst_cuda_matrix_foreign_recognise(const gchar *path,
                                                                    const guint8 *head, gsize size,
                                                                    gboolean only_text) {
  const GstCudaMatrixForeignFormat *named = gst_cuda_matrix_foreign_by_extension(path),
                                   *found = NULL;
  if (named && only_text && !named->is_text)
    named = NULL;
  for (const GstCudaMatrixForeignFormat *format = foreign; format < foreign + G_N_ELEMENTS(foreign);
       format++) {
    if (!format->signature || (only_text && !format->is_text) ||
        format->offset + format->length > size ||
        memcmp(head + format->offset, format->signature, format->length) != 0)
      continue;
    if (gst_cuda_matrix_has_extension(path, format->extensions))
      return format;
    found = found ? found : format;
  }
  return named ? named : found;
}
